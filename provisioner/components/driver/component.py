"""The driver component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.driver import assess, libraries, devices, operator
from provisioner.components.driver.fixes import BuildModule, CreateDevices




COMPONENT = Component(
    "driver",
    assessments=(assess.assess, libraries.assess, devices.assess, operator.assess),
    fixes=(BuildModule, CreateDevices),
    variables={"driver": "driver"},
    needs=("subscription", "boot", "secure_boot", "packages"),
    safeguards=(libraries.assess,),
)
