"""The packages component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.packages import assess, kernel_modules
from provisioner.components.packages.fixes import CloseUpdate, Transact

COMPONENT = Component(
    "packages",
    assessments=(assess.assess, kernel_modules.assess),
    fixes=(Transact, CloseUpdate),
    installs_packages=True,
)
