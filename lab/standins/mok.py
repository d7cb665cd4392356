"""The firmware's key store, as folders of certificates that outlast a reboot."""

import hashlib
import shutil
from pathlib import Path

from machine import output

STORE = Path("/var/lib/lab/mok")
ENROLLED, NEW, PASSWORD = STORE / "enrolled", STORE / "new", STORE / "password"
# While this file exists, a person at the console confirms whatever MokManager asks.
ATTENDED = STORE / "attended"


def name_of(certificate: Path) -> str:
    return hashlib.sha1(certificate.read_bytes()).digest().hex(":")


def describe(certificate: Path, *options: str) -> str:
    return output("openssl", "x509", "-inform", "DER", "-in", str(certificate), *options)


def at_boot() -> None:
    """A request is used up, whether anybody answers it or not."""
    if ATTENDED.exists() and NEW.exists():
        shutil.copytree(NEW, ENROLLED, dirs_exist_ok=True)
    shutil.rmtree(NEW, ignore_errors=True)


def accepts(kernel: str, module: str) -> bool:
    """The distribution's own modules are signed by a key that its kernel has built in."""
    if "/kernel/" in output("modinfo", "-k", kernel, "-F", "filename", module):
        return True
    serial = output("modinfo", "-k", kernel, "-F", "sig_key", module).replace(":", "")
    return f"serial={serial}" in [describe(key, "-noout", "-serial") for key in ENROLLED.glob("*")]
