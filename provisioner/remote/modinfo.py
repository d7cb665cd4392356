"""What modinfo says of the driver's module for a kernel."""

import os
import re
from typing import Optional

from provisioner.remote.shell import read, run

# Debian renames the module.
MODULE_FILE = r"nvidia(?:-current|-tesla(?:-\d+)?)?(?:-open)?\.ko[.\w]*"
_MODULE = re.compile(rf"(?m)^((?:\S*/)?{MODULE_FILE}):")
_FIELDS = re.compile(
    r"(?m)^(?:(?:filename|version|license|signer|firmware):.*|sig_key:.*(?:\n\t.*)*)"
)


def module(release: str) -> Optional[str]:
    """modinfo's view of the module that modprobe would load on this kernel."""
    folder = f"/lib/modules/{release}"
    for name in _MODULE.findall(read(folder + "/modules.dep") or ""):
        done = run(["modinfo", os.path.join(folder, name)], 60)
        if done.rc < 0:
            raise OSError(done.err)
        if done.rc == 0:
            return "\n".join(_FIELDS.findall(done.out))
    return None


def serial(modinfo: str) -> Optional[int]:
    """The serial number of the certificate whose key signed the module."""
    found = re.search(r"(?m)^sig_key:[ \t]*((?:[0-9A-F]{2}(?::\s*)?)+)", modinfo)
    return int(re.sub(r"[:\s]", "", found.group(1)), 16) if found else None
