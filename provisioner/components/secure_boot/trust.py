"""Which modules Secure Boot would load, and whether a reboot would stop at MokManager."""

import base64

from provisioner.catalog import certificates
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import enrollment
from provisioner.components.secure_boot.facts import Key
from provisioner.model.finding import Finding
from provisioner.model.kernel_module import Module

UNTRUSTED = Finding(
    "driver.untrusted_module",
    "Secure Boot is on, and the firmware does not trust the key that signs DKMS modules: "
    "set secure_boot.console or secure_boot.mok_password to enroll it",
    "key not enrolled",
    "key enrolled",
)


def refuses_dkms(node: Node, facts: Facts) -> bool:
    """Whether a module that DKMS built now would not load."""
    if not facts.secure_boot.enforced or facts.secure_boot.dkms_is_trusted:
        return False
    key = inventory_key(node, facts) if node.secure_boot.signing.key else None
    return not (key and key.state == "trusted")


def refuses_prebuilt(node: Node, facts: Facts) -> bool:
    """Ubuntu's kernels trust its modules. NVIDIA's, for RHEL, need NVIDIA's key enrolled."""
    signing, module = facts.secure_boot, facts.boot.module
    if not (signing.enforced and signing.detailed) or facts.distribution.trusts_packaged_modules:
        return False
    works = module and not module.dkms and accepts(facts, module)
    given = node.secure_boot.signing.certificate and not node.secure_boot.signing.key
    return not (works or given or "nvidia" in signing.trusted.lower())


def accepts(facts: Facts, module: Module) -> bool:
    """Whether the next kernel will load its module."""
    signing, loaded = facts.secure_boot, facts.driver.loaded
    if not signing.enforced:
        return True
    if not module.dkms and facts.distribution.trusts_packaged_modules:
        return True
    if not module.dkms and signing.has_built_in(module.signer):
        return True
    proved = bool(loaded and loaded.version == module.version)
    proved &= facts.boot.next == facts.boot.running
    if not signing.detailed:
        return proved or signing.dkms_is_trusted or not module.dkms
    trusted = signing.trusts(module.serial) if "mokutil" in signing.tools else None
    return (proved or bool(loaded and not module.dkms)) if trusted is None else trusted


def unattended_request(node: Node, facts: Facts) -> Finding | None:
    """Why the node must not be rebooted from here: MokManager would ask, and nobody answer."""
    pending = facts.secure_boot.pending
    if node.secure_boot.console.is_given:
        ours = (inventory_key(node, facts), facts.secure_boot.dkms)
        pending -= {key.certificate.fingerprint for key in ours if key}
    return enrollment.foreign_request(pending) if pending else None


def inventory_key(node: Node, facts: Facts) -> Key | None:
    if not (file := node.secure_boot.signing.certificate):
        return None
    return facts.secure_boot.key(certificates.parse(base64.b64decode(file.content)))
