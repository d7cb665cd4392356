"""The boot component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.boot import assess, blockers
from provisioner.components.boot.fixes import RebuildInitramfs, Reboot




COMPONENT = Component(
    "boot",
    assessments=(assess.assess, blockers.assess),
    fixes=(RebuildInitramfs, Reboot),
)
