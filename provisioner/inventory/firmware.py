"""Rules between the settings of the kernel, Secure Boot and Fabric Manager."""

from collections.abc import Iterator

from provisioner.components.fabric_manager.settings import FabricManager
from provisioner.components.kernel import known_arguments as boot
from provisioner.components.kernel.settings import Kernel
from provisioner.components.secure_boot.settings import SecureBoot


def broken(
    owner: str, kernel: Kernel, secure_boot: SecureBoot, fabric: FabricManager
) -> Iterator[tuple[str, str]]:
    """The setting to point at, and what to do about it."""
    ipmi, signing = secure_boot.console.ipmi, secure_boot.signing
    if ipmi.address and secure_boot.console.command:
        yield "secure_boot.console.command", "cannot be used with secure_boot.console.ipmi.address"
    for name in ("user", "password"):
        if ipmi.address and not getattr(ipmi, name):
            yield f"secure_boot.console.ipmi.{name}", "is required with the BMC's address"
    if signing.key and not signing.certificate:
        yield "secure_boot.signing.certificate", "is required with secure_boot.signing.key"
    if fabric.enabled is False and fabric.mode == "partitioned":
        yield "fabric_manager.mode", "has no effect with fabric_manager.enabled: false"
    if owner == "guest" and (fabric.enabled is True or fabric.mode == "partitioned"):
        setting = "enabled" if fabric.enabled is True else "mode"
        yield f"fabric_manager.{setting}", "needs a driver on the host, but driver.owner is guest"
    if kernel.iommu and (off := [word for word in kernel.args if word in boot.IOMMU_OFF]):
        yield "kernel.args", f"has {off[0]}, but kernel.iommu is on"
