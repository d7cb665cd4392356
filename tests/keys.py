"""Signing keys for tests."""

import subprocess


def pair(folder, name):
    """Writes a new pair, and returns it as `secure_boot.signing` has it."""
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
    request = ["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}", *files]
    subprocess.run(request, check=True, capture_output=True)
    return {"certificate": f"{name}.pem", "key": {"file": f"{name}.key"}}
