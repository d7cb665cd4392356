"""What Secure Boot lets a node load, from mokutil's text. Its exit codes differ by release."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from provisioner.catalog import certificates
from provisioner.catalog.certificates import Certificate
from provisioner.model.reply import Raw

State = Literal["absent", "pending", "trusted", "blocked"]
_TRUSTED = re.compile("already enrolled|already in db|built-in trusted")


@dataclass(frozen=True)
class Key:
    certificate: Certificate
    state: State


@dataclass(frozen=True)
class SecureBootFacts:
    enforced: bool = False
    pending: frozenset[str] = frozenset()  # fingerprints
    dkms_is_trusted: bool = False
    tools: frozenset[str] = frozenset()
    dkms: Key | None = None  # the key that DKMS signs with
    dkms_path: str = ""
    dkms_unreadable: bool = False
    given: Key | None = None  # the inventory's
    trusted: str = ""  # the fingerprint, serial number and subject of each certificate
    built_in: tuple[str, ...] = ()  # the descriptions of the keys that the kernel came with
    staged_by: str = ""
    staged_now: bool = False  # by this very run

    def key(self, certificate: Certificate) -> Key:
        for key in (self.given, self.dkms):
            if key and key.certificate == certificate:
                return key
        if certificate.fingerprint in self.pending:
            return Key(certificate, "pending")
        return Key(certificate, "trusted" if certificate.fingerprint in self.trusted else "absent")

    def has_built_in(self, signer: str) -> bool:
        """A key is described as `[ORGANISATION: ]NAME: IDENTIFIER`."""
        return bool(signer) and any(f": {signer}: " in f": {key}" for key in self.built_in)

    def trusts(self, serial: int | None) -> bool | None:
        """None for a key that is not known here, which the kernel may have built in."""
        for key in (self.given, self.dkms):
            if key and key.certificate.serial == serial:
                return key.state == "trusted"
        listed = re.findall(r"Serial Number:\s*(?:\d+ \(0x)?([0-9a-f:]+)", self.trusted)
        if serial in {int(text.replace(":", ""), 16) for text in listed}:
            return True
        is_unsigned = serial is None
        return False if is_unsigned else None


def parse_secure_boot(raw: Raw) -> SecureBootFacts:
    """Unless Secure Boot is enforced, the section has little but `enforced`."""
    section = raw["signing"]
    pending = frozenset(re.findall(r"Fingerprint: *(\S+)", section.get("pending", "")))
    dkms = _key(section, "dkms", pending)
    return SecureBootFacts(
        enforced=section["enforced"],
        pending=pending,
        dkms_is_trusted=bool(dkms and dkms.state == "trusted"),
        tools=frozenset(section.get("tools", ())),
        dkms=dkms,
        dkms_path=section.get("dkms_path", ""),
        dkms_unreadable=bool(section.get("dkms") and not dkms),
        given=_key(section, "given", pending),
        trusted=section.get("trusted", ""),
        built_in=tuple(section.get("built_in", ())),
        staged_by=section.get("staged_by", ""),
    )


def _key(section: Mapping[str, Any], name: str, pending: frozenset[str]) -> Key | None:
    raw = section.get(name)
    if not raw:
        return None
    try:
        certificate = certificates.parse(base64.b64decode(raw["certificate"]))
    except ValueError:
        return None
    # Before 0.5, mokutil calls a pending key enrolled.
    if certificate.fingerprint in pending - set(section.get("trusted", "").split()):
        return Key(certificate, "pending")
    if "is blocked" in raw["answer"]:
        return Key(certificate, "blocked")
    return Key(certificate, "trusted" if _TRUSTED.search(raw["answer"]) else "absent")
