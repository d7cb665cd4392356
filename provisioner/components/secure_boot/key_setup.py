"""The steps that make Secure Boot accept a module: a key, a signature and an enrollment."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver.fixes import BuildModule
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import enrollment
from provisioner.components.secure_boot.facts import Key
from provisioner.components.secure_boot.fixes import SetSigningKey
from provisioner.components.secure_boot.trust import UNTRUSTED, inventory_key
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest
from provisioner.model.kernel_module import Module
from provisioner.packaging.questions import Transaction


def steps_to_accept(node: Node, facts: Facts, module: Module) -> Iterator[Finding | Later]:
    """What it takes for a module that `accepts` refuses."""
    signer = f"signed by `{module.signer}`, which is not trusted" if module.signer else "not signed"
    refused = replace(UNTRUSTED, summary=f"Secure Boot refuses the module: it is {signer}")
    given = inventory_key(node, facts)
    if node.driver.owner != "host":
        yield replace(refused, waits=True)
    elif given and given.certificate.serial == module.serial:
        yield refused
    elif module.dkms:
        yield refused
        yield from steps_to_trust_dkms(node, facts, module)
    else:
        advice = "give its certificate as secure_boot.signing.certificate, or use DKMS modules"
        yield replace(refused, summary=f"{refused.summary}: {advice}", waits=True)


def steps_to_trust_dkms(
    node: Node, facts: Facts, module: Module | None = None
) -> Iterator[Finding | Later]:
    """A key for DKMS, `module` signed with it, and the key enrolled: whichever comes next."""
    signing = facts.secure_boot
    if node.secure_boot.signing.key:
        return
    if missing := missing_tools(facts):
        yield missing
    elif signing.dkms_unreadable:
        summary = f"DKMS's {signing.dkms_path} is not a certificate: restore it, or move it aside"
        yield Finding("secure_boot.no_key", summary, "unreadable", "a certificate")
        return
    elif not signing.dkms:
        summary = "DKMS has no key to sign with"
        yield Finding("secure_boot.no_key", summary, "none", "a key", fix=SetSigningKey())
    elif module and module.serial != signing.dkms.certificate.serial:
        yield from wrong_signer(facts, module, signing.dkms)
    else:
        yield from enrollment.enroll(node, facts, signing.dkms)
        return
    if node.secure_boot.console.is_given and not signing.dkms_is_trusted:
        yield Later(
            "reboot, and enroll the key at the console",
            Disruption.REBOOT,
            mends=("secure_boot.not_enrolled",),
        )


def missing_tools(facts: Facts) -> Finding | None:
    missing = tuple(sorted({"mokutil", "openssl"} - facts.secure_boot.tools))
    if not missing:
        return None
    summary = f"Secure Boot is on, and its keys need {' and '.join(missing)}"
    request = PackageRequest(Transaction(install=missing))
    return Finding(
        "secure_boot.tools", summary, "not installed", "installed", package_request=request
    )


def wrong_signer(facts: Facts, module: Module, key: Key) -> Iterator[Finding]:
    if module.serial != key.certificate.serial:
        wanted = f"{key.certificate.serial:x}"
        yield Finding(
            "secure_boot.wrong_signer",
            f"the module is not signed by DKMS's key, `{key.certificate.name}`",
            "unsigned" if module.serial is None else f"{module.serial:x}",
            wanted,
            fix=BuildModule(module.version, facts.boot.next, wanted),
        )
