"""The packages component's entry in order.py."""

from provisioner.components.component import Component
from provisioner.components.packages import assess, kernel_modules
from provisioner.components.packages.fixes import CloseUpdate, Transact
from provisioner.components.updates import cut_off

COMPONENT = Component(
    "packages",
    assessments=(assess.assess, kernel_modules.assess),
    fixes=(Transact, CloseUpdate),
    installs_packages=True,
    when_alone=(cut_off.assess,),
)
