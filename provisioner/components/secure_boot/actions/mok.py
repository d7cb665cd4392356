"""Ask shim to enroll a key at the next boot."""

import base64
import hashlib
import re
from typing import Dict, Optional

from provisioner.components.secure_boot.probe import STAGED, as_file, listing
from provisioner.remote import lease
from provisioner.remote.shell import Failure, Reply, change, must, put, read, run

# Finite, so that a node that nobody attends boots in the end.
COUNTDOWN_SECONDS = 120


def stage_key(certificate: str, run_id: Optional[str], mok: Dict[str, str], check: bool) -> Reply:
    der = base64.b64decode(certificate)
    fingerprint = ":".join(re.findall("..", hashlib.sha1(der).hexdigest()))
    holder = run_id or (lease.current() or {}).get("token", "no run")
    pending = fingerprint in listing("--list-new")
    due = fingerprint not in listing("--list-enrolled") and not (pending and read(STAGED) == holder)
    diff = [f"+ a request to enroll {fingerprint}"] if due else []
    return change(diff, check, lambda: _request(der, fingerprint, mok["password"], holder))


def _request(der: bytes, fingerprint: str, password: str, holder: str) -> None:
    pending = fingerprint in listing("--list-new")
    with as_file(der) as path, as_file(_hash(password)) as hashed:
        if pending:
            # Importing again would keep the old password, and --revoke-import drops every key.
            # For a key that is only pending, this takes it alone out of the request.
            run(["mokutil", "--delete", path, "--hash-file", hashed])
            if fingerprint in listing("--list-new"):
                raise Failure("mokutil did not withdraw the key, so its password is unchanged")
        said = must(["mokutil", "--import", path, "--hash-file", hashed])
    if fingerprint not in listing("--list-new"):
        raise Failure(f"mokutil did not stage the key: {said.strip() or 'no reason given'}")
    must(["mokutil", "--timeout", str(COUNTDOWN_SECONDS)])
    put(STAGED, holder.encode(), 0o600)


def _hash(password: str) -> bytes:
    """The password goes through a pipe, since the process list would show an argument."""
    if not re.fullmatch(r"[ -~]{1,256}", password):
        raise Failure("secure_boot.mok_password must be at most 256 printable ASCII characters")
    done = run(["mokutil", "--generate-hash"], stdin=(password + "\n").encode() * 2)
    found = re.search(r"\$6\$\S+", done.out)
    if done.rc or not found:
        raise Failure(f"mokutil --generate-hash failed: {done.err.strip() or done.rc}")
    return found.group().encode() + b"\n"
