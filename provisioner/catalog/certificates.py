"""What identifies a certificate, to mokutil and in a module's signature."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Certificate:
    der: bytes
    serial: int
    name: str

    @property
    def fingerprint(self) -> str:
        return hashlib.sha1(self.der, usedforsecurity=False).digest().hex(":")


def parse(data: bytes) -> Certificate:
    """From DER or PEM. Anything else raises ValueError."""
    from cryptography import x509  # slow, and rarely needed
    from cryptography.hazmat.primitives.serialization import Encoding

    if b"-----BEGIN" in data:
        loaded = x509.load_pem_x509_certificate(data)
    else:
        loaded = x509.load_der_x509_certificate(data)
    names = loaded.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    name = str(names[0].value) if names else loaded.subject.rfc4514_string()
    return Certificate(loaded.public_bytes(Encoding.DER), loaded.serial_number, name)
