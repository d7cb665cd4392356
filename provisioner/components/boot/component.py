"""The boot component's entry in order.py."""

from provisioner.components.boot import assess, blockers
from provisioner.components.boot.fixes import Reboot, RebuildInitramfs
from provisioner.components.component import Component

COMPONENT = Component(
    "boot",
    assessments=(assess.assess, blockers.assess),
    fixes=(RebuildInitramfs, Reboot),
)
