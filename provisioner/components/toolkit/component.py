"""The toolkit component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.toolkit import access, assess, cdi, rules
from provisioner.components.toolkit.fixes import ConfigureToolkit, WriteCdiSpecs

COMPONENT = Component(
    "toolkit",
    rules=rules.broken,
    assessments=(assess.assess, access.assess, cdi.assess),
    fixes=(ConfigureToolkit, WriteCdiSpecs),
    variables={"toolkit": "toolkit"},
    installs_packages=True,
)
