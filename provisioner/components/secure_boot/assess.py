"""Under Secure Boot, the module must be signed by a key that the firmware trusts."""

import base64
from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import enrollment
from provisioner.components.secure_boot.fixes import SetSigningKey
from provisioner.components.secure_boot.key_setup import missing_tools, wrong_signer
from provisioner.components.secure_boot.trust import accepts, inventory_key
from provisioner.model.finding import Finding, Later, Refusal


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    """Judge the inventory's own key. The driver's assessment asks for another if it needs one."""
    signing, module = facts.secure_boot, facts.boot.module
    if node.driver.owner != "host" or not signing.enforced:
        return
    key = inventory_key(node, facts)
    if not facts.distribution.can_enroll_keys:
        _refuse_enrollment(node, facts)
    if not key:
        if module and module.dkms and accepts(facts, module) and not signing.dkms_is_trusted:
            summary = "the module loads, but DKMS would sign the next one with an untrusted key"
            yield Finding("secure_boot.next_build", summary, "untrusted", "trusted", "warning")
        return
    if missing := missing_tools(facts):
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
        # A module that loads is not signed again with a key that would keep it from loading.
        may_sign = key.state == "trusted" or not accepts(facts, module)
        if may_sign:
            yield from wrong_signer(facts, module, key)


def _refuse_enrollment(node: Node, facts: Facts) -> None:
    """A module or a key that the firmware trusts already needs none."""
    key, module = inventory_key(node, facts), facts.boot.module
    if key:
        is_trusted = key.state == "trusted"
    else:
        is_trusted = facts.secure_boot.dkms_is_trusted or bool(module and accepts(facts, module))
    if not is_trusted:
        summary = (
            f"Secure Boot is on, and enrolling a key is not supported on {facts.host.os}: boot "
            "the node without Secure Boot, or from an image that trusts DKMS's key"
        )
        raise Refusal("driver.untrusted_module", summary, "key not enrolled", "key enrolled")
