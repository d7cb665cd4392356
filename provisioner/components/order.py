"""The order of everything. Each component has one line here."""

from provisioner.components.boot.component import COMPONENT as BOOT
from provisioner.components.boot.fixes import Reboot
from provisioner.components.dcgm.component import COMPONENT as DCGM
from provisioner.components.diagnostics.component import COMPONENT as DIAGNOSTICS
from provisioner.components.driver.component import COMPONENT as DRIVER
from provisioner.components.driver_extras.component import COMPONENT as DRIVER_EXTRAS
from provisioner.components.driver_options.component import COMPONENT as DRIVER_OPTIONS
from provisioner.components.fabric_manager.component import COMPONENT as FABRIC_MANAGER
from provisioner.components.gpus.component import COMPONENT as GPUS
from provisioner.components.grace.component import COMPONENT as GRACE
from provisioner.components.health.component import COMPONENT as HEALTH
from provisioner.components.imex.component import COMPONENT as IMEX
from provisioner.components.kernel.component import COMPONENT as KERNEL
from provisioner.components.mig.component import COMPONENT as MIG
from provisioner.components.packages.component import COMPONENT as PACKAGES
from provisioner.components.passthrough.component import COMPONENT as PASSTHROUGH
from provisioner.components.peer_memory.component import COMPONENT as PEER_MEMORY
from provisioner.components.persistence.component import COMPONENT as PERSISTENCE
from provisioner.components.pins.component import COMPONENT as PINS
from provisioner.components.repositories.component import COMPONENT as REPOSITORIES
from provisioner.components.runtime.component import COMPONENT as RUNTIME
from provisioner.components.secure_boot.component import COMPONENT as SECURE_BOOT
from provisioner.components.site.component import COMPONENT as SITE
from provisioner.components.slurm.component import COMPONENT as SLURM
from provisioner.components.subscription.component import COMPONENT as SUBSCRIPTION
from provisioner.components.toolkit.component import COMPONENT as TOOLKIT
from provisioner.components.tuning.component import COMPONENT as TUNING
from provisioner.components.updates.component import COMPONENT as UPDATES
from provisioner.model.fix import Fix

# They are assessed in this order, and their fixes run in it. Before any of them, host/assess.py
# decides whether the node may be worked on at all.
COMPONENTS = (
    GPUS,
    HEALTH,
    DIAGNOSTICS,
    SUBSCRIPTION,
    REPOSITORIES,
    BOOT,
    KERNEL,
    PINS,
    SECURE_BOOT,
    PACKAGES,
    UPDATES,
    DRIVER,
    DRIVER_OPTIONS,
    DRIVER_EXTRAS,
    PEER_MEMORY,
    FABRIC_MANAGER,
    IMEX,
    GRACE,
    TUNING,  # before persistence mode can be turned off, since its unit would turn that on again
    MIG,  # after TUNING, since a GPU in MIG mode cannot be given back its compute mode
    PERSISTENCE,
    PASSTHROUGH,
    TOOLKIT,
    RUNTIME,
    DCGM,
    SLURM,
    SITE,
)

_BEFORE_REBOOT = [fix for component in COMPONENTS for fix in component.fixes if fix is not Reboot]
FIXES: tuple[type[Fix], ...] = (
    *(fix for fix in _BEFORE_REBOOT if fix.runs_first),
    *(fix for fix in _BEFORE_REBOOT if not (fix.runs_first or fix.runs_last)),
    *(fix for fix in _BEFORE_REBOOT if fix.runs_last),
    Reboot,
)
