"""The pins component's entry in order.py."""

from provisioner.components.automatic_updates import assess as guard
from provisioner.components.automatic_updates.fixes import SetGuard
from provisioner.components.component import Component
from provisioner.components.pins import assess
from provisioner.components.pins.fixes import SetHolds

COMPONENT = Component(
    "pins",
    assessments=(assess.assess, guard.assess),
    fixes=(SetHolds, SetGuard),
    variables={"pin": "pins_enabled"},
    installs_packages=True,
)
