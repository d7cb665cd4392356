"""Getting one key trusted by the firmware: at the console, or with a person's help."""

import base64
from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.boot.fixes import Reboot
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot.facts import Key
from provisioner.components.secure_boot.fixes import StageKey
from provisioner.model.finding import Disruption, Finding
from provisioner.model.values import seconds

_STEPS = """\
1. Open the node's console, drain the node, and reboot it.
2. At "Press any key to perform MOK management", press a key before the countdown ends.
3. Choose Enroll MOK, Continue, Yes. If it offers Reset MOK instead, choose Continue boot.
4. Type {password}, on a US keyboard layout, and choose Reboot.
5. Apply again. If the countdown ran out, {again}."""


def is_possible(node: Node) -> bool:
    return node.secure_boot.console.is_given or bool(node.secure_boot.mok_password)


def enroll(node: Node, facts: Facts, key: Key) -> Iterator[Finding]:
    settings, certificate = node.secure_boot, key.certificate
    name = f"the key `{certificate.name}`"
    encoded = base64.b64encode(certificate.der).decode()
    others = facts.secure_boot.pending - {certificate.fingerprint}
    summary = f"the firmware does not trust {name}"
    not_enrolled = Finding("secure_boot.not_enrolled", summary, key.state, certificate.fingerprint)
    if key.state == "blocked":
        summary = f"the firmware forbids {name}: sign with another, through secure_boot.signing"
        yield Finding("secure_boot.blocked", summary, "blocked", "trusted")
    elif settings.console.is_given and others:
        yield not_enrolled
        yield foreign_request(others)
    elif settings.console.is_given:
        reboot = Reboot(facts.host.boot_id, seconds(node.reboot_timeout), encoded)
        yield replace(not_enrolled, fix=reboot, disruption=Disruption.REBOOT)
    elif key.state == "pending":
        yield _pending(node, facts, name, StageKey(encoded), len(others))
    elif settings.mok_password:
        yield replace(not_enrolled, fix=StageKey(encoded))
    else:
        advice = "set secure_boot.console, or secure_boot.mok_password to enroll it in person"
        yield replace(not_enrolled, summary=f"{summary}: {advice}", waits=True)


def _pending(node: Node, facts: Facts, name: str, stage: StageKey, others: int) -> Finding:
    has_password = bool(node.secure_boot.mok_password)
    if has_password:
        steps = _STEPS.format(
            password="the value of secure_boot.mok_password", again="that stages the key again"
        )
    else:
        steps = _STEPS.format(
            password="the password that it was staged with",
            again="set secure_boot.mok_password first",
        )
    other_keys = ""
    if others:
        other_keys = f" The same request enrolls {others} more: see `mokutil --list-new`."
    summary = f"{name} waits for a person to confirm it.{other_keys}\n{steps}"
    finding = Finding("secure_boot.pending", summary, "staged", "enrolled", waits=True)
    # Nothing tells which password a request has, so each run stages it once with today's.
    if has_password and not facts.secure_boot.staged_now:
        return replace(finding, observed="staged earlier", fix=stage)
    return finding


def foreign_request(fingerprints: frozenset[str]) -> Finding:
    summary = (
        "a key waits for enrollment, and a reboot from here would drop or confirm it unseen: "
        "see `mokutil --list-new`, then enroll it at the console or run `mokutil --revoke-import`"
    )
    observed = ", ".join(sorted(fingerprints))
    return Finding("secure_boot.foreign_request", summary, observed, "no request", waits=True)
