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
    """Whether NVIDIA's precompiled modules would not load, for want of NVIDIA's key."""
    signing, module = facts.secure_boot, facts.boot.module
    if not signing.enforced or facts.distribution.trusts_packaged_modules:
        return False
    if module and not module.dkms and accepts(facts, module):
        return False
    # A certificate with no private key is a vendor's, which the inventory has us enroll.
    if node.secure_boot.signing.certificate and not node.secure_boot.signing.key:
        return False
    return "nvidia" not in signing.trusted.lower()


def accepts(facts: Facts, module: Module) -> bool:
    """Whether the next kernel will load its module."""
    signing, loaded = facts.secure_boot, facts.driver.loaded
    if not signing.enforced:
        return True
    if not module.dkms and facts.distribution.trusts_packaged_modules:
        return True
    if not module.dkms and signing.has_built_in(module.signer):
        return True
    trusted = signing.trusts(module.serial) if "mokutil" in signing.tools else None
    if trusted is not None:
        return trusted
    # The signer's key is not known here, so go by what the running kernel has loaded.
    if not loaded:
        return False
    is_that_module = loaded.version == module.version and facts.boot.next == facts.boot.running
    return is_that_module or not module.dkms


def unattended_request(node: Node, facts: Facts) -> Finding | None:
    """Why the node must not be rebooted from here: MokManager would ask, and nobody answer."""
    pending = facts.secure_boot.pending
    if node.secure_boot.console.is_given:
        own_keys = (inventory_key(node, facts), facts.secure_boot.dkms)
        pending -= {key.certificate.fingerprint for key in own_keys if key}
    return enrollment.foreign_request(pending) if pending else None


def inventory_key(node: Node, facts: Facts) -> Key | None:
    file = node.secure_boot.signing.certificate
    if not file:
        return None
    return facts.secure_boot.key(certificates.parse(base64.b64decode(file.content)))
