"""Under Secure Boot, the module must be signed by a key that the firmware trusts."""

import base64
from collections.abc import Iterator
from dataclasses import replace

from provisioner.catalog import certificates
from provisioner.components.driver.fixes import BuildModule
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import enrollment
from provisioner.components.secure_boot.facts import Key
from provisioner.components.secure_boot.fixes import SetSigningKey
from provisioner.model.finding import Disruption, Finding, Later, Wish
from provisioner.model.kernel_module import Module
from provisioner.packaging.questions import Request

Items = Iterator[Finding | Later]
UNTRUSTED = Finding(
    "driver.untrusted_module",
    "Secure Boot is on, and the firmware does not trust the key that signs DKMS modules: "
    "set secure_boot.console or secure_boot.mok_password to enroll it",
    "key not enrolled",
    "key enrolled",
)


def assess(node: Node, facts: Facts) -> Items:
    """The inventory's own key. The driver asks for any other, once it knows that it needs one."""
    signing, module = facts.secure_boot, facts.boot.module
    if node.driver.owner != "host" or not signing.enforced or not signing.detailed:
        return
    if not (key := _given(node, facts)):
        if module and module.dkms and accepts(facts, module) and not signing.dkms_is_trusted:
            summary = "the module loads, but DKMS would sign the next one with an untrusted key"
            yield Finding("secure_boot.next_build", summary, "untrusted", "trusted", "warning")
        return
    if missing := _tools(facts):
        yield missing
        return
    if key.state != "trusted":
        yield from enrollment.enroll(node, facts, key)
    if not node.secure_boot.signing.key:
        return
    if not signing.dkms or signing.dkms.certificate != key.certificate:
        # A key that works stays in use until its successor works too.
        if key.state == "trusted" or not signing.dkms_is_trusted:
            yield Finding(
                "secure_boot.fleet_key",
                "DKMS does not sign with the key in secure_boot.signing",
                signing.dkms.certificate.fingerprint if signing.dkms else f"no {signing.dkms_path}",
                key.certificate.fingerprint,
                fix=SetSigningKey(base64.b64encode(key.certificate.der).decode()),
            )
    elif module and module.dkms and module.version == facts.driver.library:
        may_change = key.state == "trusted" or not accepts(facts, module)
        yield from _sign(facts, module, key) if may_change else ()


def refuses_dkms(node: Node, facts: Facts) -> bool:
    """Whether a module that DKMS built now would not load."""
    if not facts.secure_boot.enforced or facts.secure_boot.dkms_is_trusted:
        return False
    key = _given(node, facts) if node.secure_boot.signing.key else None
    return not (key and key.state == "trusted")


def refuses_prebuilt(node: Node, facts: Facts) -> bool:
    """Ubuntu's kernels trust its modules. NVIDIA's, for RHEL, need NVIDIA's key enrolled."""
    signing, module = facts.secure_boot, facts.boot.module
    if not (signing.enforced and signing.detailed) or facts.system.manager != "dnf":
        return False
    works = module and not module.dkms and accepts(facts, module)
    given = node.secure_boot.signing.certificate and not node.secure_boot.signing.key
    return not (works or given or "nvidia" in signing.trusted.lower())


def accepts(facts: Facts, module: Module) -> bool:
    """Whether the next kernel will load its module."""
    signing, loaded = facts.secure_boot, facts.driver.loaded
    if not signing.enforced or not (module.dkms or facts.system.manager == "dnf"):
        return True
    if not module.dkms and signing.has_built_in(module.signer):
        return True
    proved = bool(loaded and loaded.version == module.version)
    proved &= facts.boot.next == facts.boot.running
    if not signing.detailed:
        return proved or signing.dkms_is_trusted or not module.dkms
    trusted = signing.trusts(module.serial) if "mokutil" in signing.tools else None
    return (proved or bool(loaded and not module.dkms)) if trusted is None else trusted


def get_accepted(node: Node, facts: Facts, module: Module) -> Items:
    """What it takes for a module that `accepts` refuses."""
    if not facts.secure_boot.detailed:
        yield replace(UNTRUSTED, waits=True)
        return
    signer = f"signed by `{module.signer}`, which is not trusted" if module.signer else "not signed"
    refused = replace(UNTRUSTED, summary=f"Secure Boot refuses the module: it is {signer}")
    given = _given(node, facts)
    if node.driver.owner != "host":
        yield replace(refused, waits=True)
    elif given and given.certificate.serial == module.serial:
        yield refused
    elif module.dkms:
        yield refused
        yield from get_dkms_trusted(node, facts, module)
    else:
        advice = "give its certificate as secure_boot.signing.certificate, or use DKMS modules"
        yield replace(refused, summary=f"{refused.summary}: {advice}", waits=True)


def get_dkms_trusted(node: Node, facts: Facts, module: Module | None = None) -> Items:
    """A key for DKMS, `module` signed with it, and the key enrolled: whichever comes next."""
    signing = facts.secure_boot
    if node.secure_boot.signing.key:
        return
    if missing := _tools(facts):
        yield missing
    elif signing.dkms_unreadable:
        summary = f"DKMS's {signing.dkms_path} is not a certificate: restore it, or move it aside"
        yield Finding("secure_boot.no_key", summary, "unreadable", "a certificate")
        return
    elif not signing.dkms:
        summary = "DKMS has no key to sign with"
        yield Finding("secure_boot.no_key", summary, "none", "a key", fix=SetSigningKey())
    elif module and module.serial != signing.dkms.certificate.serial:
        yield from _sign(facts, module, signing.dkms)
    else:
        yield from enrollment.enroll(node, facts, signing.dkms)
        return
    if node.secure_boot.console.is_given and not signing.dkms_is_trusted:
        yield Later("reboot, and enroll the key at the console", Disruption.REBOOT)


def unattended_request(node: Node, facts: Facts) -> Finding | None:
    """Why the node must not be rebooted from here: MokManager would ask, and nobody answer."""
    pending = facts.secure_boot.pending
    if node.secure_boot.console.is_given:
        ours = (_given(node, facts), facts.secure_boot.dkms)
        pending -= {key.certificate.fingerprint for key in ours if key}
    return enrollment.foreign_request(pending) if pending else None


def _given(node: Node, facts: Facts) -> Key | None:
    if not (file := node.secure_boot.signing.certificate):
        return None
    return facts.secure_boot.key(certificates.parse(base64.b64decode(file.content)))


def _tools(facts: Facts) -> Finding | None:
    if not (missing := tuple(sorted({"mokutil", "openssl"} - facts.secure_boot.tools))):
        return None
    summary = f"Secure Boot is on, and its keys need {' and '.join(missing)}"
    wish = Wish(Request(install=missing))
    return Finding("secure_boot.tools", summary, "not installed", "installed", wish=wish)


def _sign(facts: Facts, module: Module, key: Key) -> Iterator[Finding]:
    if module.serial != key.certificate.serial:
        wanted = f"{key.certificate.serial:x}"
        yield Finding(
            "secure_boot.wrong_signer",
            f"the module is not signed by DKMS's key, `{key.certificate.name}`",
            "unsigned" if module.serial is None else f"{module.serial:x}",
            wanted,
            fix=BuildModule(module.version, facts.boot.next, wanted),
        )
