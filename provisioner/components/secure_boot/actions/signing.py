"""Give DKMS a key to sign modules with."""

import base64
import os
import socket
import tempfile
from typing import Dict

from provisioner.components.secure_boot.probe import as_file, dkms_paths, is_configurable
from provisioner.remote import journal
from provisioner.remote.shell import Failure, Reply, change, must, put, read_bytes, run

DROP_IN = "/etc/dkms/framework.conf.d/provisioner.conf"
FLEET_CERTIFICATE = "/etc/dkms/provisioner/mok.der"
FLEET_KEY = "/etc/dkms/provisioner/mok.key"
_REQUEST = """\
[req]
distinguished_name = name
x509_extensions = extensions
prompt = no
[name]
CN = {host} module signing key
[extensions]
subjectKeyIdentifier = hash
basicConstraints = critical,CA:FALSE
extendedKeyUsage = codeSigning
"""


def set_signing_key(certificate: str, signing_key: Dict[str, str], check: bool) -> Reply:
    """Install the fleet's pair. Without a certificate, make a pair if there is none."""
    if certificate:
        return _install(base64.b64decode(certificate), signing_key["pem"].encode() + b"\n", check)
    due = not all(map(os.path.exists, dkms_paths()))
    return change(["+ a new key for DKMS"] if due else [], check, _create)


def _create() -> None:
    request = _REQUEST.format(host=socket.gethostname().split(".")[0][:40]).encode()
    with tempfile.TemporaryDirectory(dir="/run") as folder, as_file(request) as config:
        public, private = os.path.join(folder, "der"), os.path.join(folder, "key")
        options = ["-newkey", "rsa:2048", "-nodes", "-days", "36500", "-outform", "DER"]
        files = ["-config", config, "-out", public, "-keyout", private]
        must(["openssl", "req", "-x509", *options, *files], 300)
        for path, made in zip(dkms_paths(), (public, private)):
            _replace(path, read_bytes(made) or b"")


def _install(certificate: bytes, key: bytes, check: bool) -> Reply:
    stated = must(["openssl", "x509", "-inform", "DER", "-noout", "-pubkey"], stdin=certificate)
    derived = run(["openssl", "pkey", "-pubout", "-passin", "pass:"], stdin=key)
    if derived.rc:
        raise Failure("secure_boot.signing.key is not a private key in PEM form with no passphrase")
    if derived.out != stated:
        raise Failure("secure_boot.signing.key does not belong to secure_boot.signing.certificate")
    due = [read_bytes(path) for path in dkms_paths()] != [certificate, key]

    def work() -> None:
        public, private = (FLEET_CERTIFICATE, FLEET_KEY) if is_configurable() else dkms_paths()
        _replace(private, key)
        _replace(public, certificate)
        if is_configurable():
            put(DROP_IN, f'mok_signing_key="{private}"\nmok_certificate="{public}"\n'.encode())
        if dkms_paths() != (public, private):
            raise Failure(f"a file after {DROP_IN} sets another key for DKMS: remove that setting")

    return change(["+ the fleet's key for DKMS"] if due else [], check, work)


def _replace(path: str, data: bytes) -> None:
    """The firmware may still trust what was there, so every earlier key is kept."""
    old = read_bytes(path)
    if old is not None and old != data:
        with journal.exclusive():
            name = f"{path.lstrip('/')}.{journal.now()}"
            put(os.path.join(journal.FOLDER, "backups", name), old, 0o600)
        os.chmod(path, 0o600)
    put(path, data, 0o600)
