"""The driver component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.driver import assess, devices, libraries, operator, rules
from provisioner.components.driver.fixes import BuildModule, CreateDevices

COMPONENT = Component(
    "driver",
    rules=rules.broken,
    assessments=(assess.assess, libraries.assess, devices.assess, operator.assess),
    fixes=(BuildModule, CreateDevices),
    variables={"driver": "driver"},
    needs=("boot", "secure_boot", "packages"),
    safeguards=(libraries.assess,),
    installs_packages=True,
)
