"""What decides how a module is built on systems with dnf, and which kernels they are offered."""

import glob
import re

from provisioner.remote.shell import Reply, read

DROP_IN = "/etc/dkms/framework.conf.d/provisioner-compiler.conf"
SCRIPT = "/etc/dkms/provisioner/compiler.sh"
_SETTINGS = (
    "/etc/dkms/framework.conf",
    "/etc/dkms/framework.conf.d/*.conf",
    "/etc/dkms/nvidia*.conf",
)
_CHOOSES_COMPILER = re.compile(r"(?m)^\s*build_environment=[\"']?/|^[^#\n]*gcc-toolset-")


def collect() -> Reply:
    paths = sorted(path for pattern in _SETTINGS for path in glob.glob(pattern) if path != DROP_IN)
    return {
        "drop_in": read(DROP_IN),
        "script": read(SCRIPT),
        "foreign_configs": [path for path in paths if _CHOOSES_COMPILER.search(read(path) or "")],
        "releasever": (read("/etc/dnf/vars/releasever") or "").strip(),
    }
