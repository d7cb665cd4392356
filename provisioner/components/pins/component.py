"""The pins component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.pins import assess
from provisioner.components.pins.fixes import SetHolds

COMPONENT = Component(
    "pins",
    assessments=(assess.assess,),
    fixes=(SetHolds,),
    variables={"pin": "pins_enabled"},
    installs_packages=True,
)
