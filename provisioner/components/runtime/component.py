"""The runtime component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.runtime import alone, assess
from provisioner.components.runtime.fixes import ConfigureRuntime

COMPONENT = Component(
    "runtime",
    assessments=(assess.assess,),
    fixes=(ConfigureRuntime,),
    variables={"runtime": "runtime"},
    when_alone=(alone.assess,),
)
