"""What the container toolkit's settings point to. The settings are in the driver's section."""

import glob
import os
import re
import shutil

from provisioner.remote.shell import Reply, read

CONFIG = "/etc/nvidia-container-runtime/config.toml"
# Their values are paths and names, and never secrets.
PUBLIC_KEYS = ("runtimes", "mode", "root", "path", "ldconfig", "supported-driver-capabilities")
_PROGRAMS = (
    "nvidia-container-runtime",
    "nvidia-ctk",
    "nvidia-container-cli",
    "nvidia-container-runtime-hook",
)


def collect() -> Reply:
    lines, named, table = {}, set(_PROGRAMS), ""
    for number, line in enumerate((read(CONFIG) or "").splitlines(), 1):
        header = re.match(r"\s*\[\s*([\w.-]+)\s*\]", line)
        setting = re.match(r"\s*([\w-]+)\s*=([^#]*)", line)
        if header:
            table = header.group(1) + "."
        elif setting:
            lines[table + setting.group(1)] = number
            if setting.group(1) in ("runtimes", "path", "ldconfig"):
                named.update(re.findall(r"[\"']@?([\w./+-]+)[\"']", setting.group(2)))
    specs = [*glob.glob("/etc/cdi/*"), *glob.glob("/var/run/cdi/*")]
    return {
        "lines": lines,
        "absent": sorted(name for name in named if not _is_runnable(name)),
        # Kubernetes's device plugin and DRA driver write specs of their own when they use CDI.
        "plugin_uses_cdi": any(re.match(r"k8s\..*nvidia", os.path.basename(s)) for s in specs),
    }


def _is_runnable(name: str) -> bool:
    # The toolkit takes either of Ubuntu's two names for ldconfig.
    return bool(shutil.which(name) or shutil.which(re.sub(r"\.real$", "", name)))


SECTIONS = {"toolkit": collect}
