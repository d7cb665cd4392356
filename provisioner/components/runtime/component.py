"""The runtime component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.runtime import alone, assess, rules
from provisioner.components.runtime.fixes import ConfigureRuntime

COMPONENT = Component(
    "runtime",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(ConfigureRuntime,),
    variables={"runtime": "runtime"},
    when_alone=(alone.assess,),
)
