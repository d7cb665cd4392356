"""The fabric_manager component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.fabric_manager import alone, assess, imex, rules
from provisioner.components.fabric_manager.fixes import ConfigureFabric

COMPONENT = Component(
    "fabric_manager",
    rules=rules.broken,
    assessments=(assess.assess, imex.assess),
    fixes=(ConfigureFabric,),
    variables={"fabric_manager": "fabric_manager"},
    installs_packages=True,
    when_alone=(alone.assess,),
)
