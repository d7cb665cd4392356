"""Secure Boot: whether modules must be signed, the key that DKMS uses, and what is trusted."""

import base64
import glob
import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from typing import Iterator, List, Optional, Tuple

from provisioner.remote.shell import Reply, read, read_bytes, run

SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
# A request lasts until the next boot, and so does this note of the run that staged it.
STAGED = "/run/provisioner-mok-staged"
# Where DKMS keeps its certificate and key, and the exceptions that it makes by os-release's ID.
# The controller's record of a distribution cannot say this: it is chosen from the probe's reply.
_USUAL_PAIR = ("/var/lib/dkms/mok.pub", "/var/lib/dkms/mok.key")
_PAIRS = {"ubuntu": ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/shim-signed/mok/MOK.priv")}
_IDENTITY = re.compile(r"(?m)^\s*(SHA1 Fingerprint:.*|Serial Number:\s*\S.*|Subject:.*)")


def collect(certificate: Optional[str] = None) -> Reply:
    """`certificate` is the inventory's, to be tested too."""
    if not os.path.isdir("/sys/firmware/efi"):
        return {"enforced": False}
    result: Reply = {"enforced": _is_enforced(), "pending": listing("--list-new")}
    if not result["enforced"]:
        return result
    public, private = dkms_paths()
    # If either file is missing, DKMS makes a new pair.
    dkms_certificate = read_bytes(public) if os.path.exists(private) else None
    return dict(
        result,
        tools=[name for name in ("mokutil", "openssl") if shutil.which(name)],
        trusted=listing("--list-enrolled") + "\n" + listing("--db"),
        built_in=_built_in_keys(),
        dkms=_tested(dkms_certificate) if dkms_certificate else None,
        dkms_path=public,
        given=_tested(base64.b64decode(certificate)) if certificate else None,
        staged_by=read(STAGED) or "",
    )


def _is_enforced() -> bool:
    if (read_bytes(SECURE_BOOT) or b"")[-1:] != b"\x01":
        return False
    if (read("/sys/module/module/parameters/sig_enforce") or "").strip() == "Y":
        return True
    unlocked = "[none]" in (read("/sys/kernel/security/lockdown") or "")
    return not unlocked and "validation is disabled" not in run(["mokutil", "--sb-state"]).out


def _built_in_keys() -> List[str]:
    """Without keyctl, only /proc/keys lists them, along with the kernel's other public keys."""
    done = run(["keyctl", "list", "%:.builtin_trusted_keys"])
    text = done.out if done.rc == 0 else read("/proc/keys") or ""
    return re.findall(r"(?m) asymmetric?:? +(.*?: [0-9a-f]+)(?::|$)", text)


def listing(option: str) -> str:
    return "\n".join(_IDENTITY.findall(run(["mokutil", option]).out))


@contextmanager
def as_file(data: bytes) -> Iterator[str]:
    with tempfile.NamedTemporaryFile(prefix="provisioner-") as handle:
        handle.write(data)
        handle.flush()
        yield handle.name


def _tested(certificate: bytes) -> Reply:
    with as_file(certificate) as path:
        answer = run(["mokutil", "--test-key", path]).tail().replace(path, "the key")
    # A file that holds a private key as well stays on the node.
    shown = b"" if b"PRIVATE KEY" in certificate else certificate
    return {"certificate": base64.b64encode(shown).decode(), "answer": answer}


def is_configurable() -> bool:
    """Before 3.0.4, DKMS has no setting for its key."""
    release = [int(number) for number in re.findall(r"\d+", run(["dkms", "--version"]).out)]
    return not release or release >= [3, 0, 4]


def dkms_paths() -> Tuple[str, str]:
    """The certificate, and the private key."""
    distribution = re.search(r"(?m)^ID=\W?(\w+)", read("/etc/os-release") or "")
    public, private = _PAIRS.get(distribution.group(1) if distribution else "", _USUAL_PAIR)
    files = ["/etc/dkms/framework.conf", *sorted(glob.glob("/etc/dkms/framework.conf.d/*.conf"))]
    text = "\n".join(read(path) or "" for path in files)
    named = dict(re.findall(r"(?m)^\s*mok_(certificate|signing_key)=[\"']?([^\"'\s]+)", text))
    if named and not is_configurable():
        return public, private
    if "signing_key" in named:
        public = _USUAL_PAIR[0]
    return named.get("certificate", public), named.get("signing_key", private)


SECTIONS = {"signing": collect}
