"""The driver as loaded, its library and daemon, and the toolkit's settings."""

import glob
import os
import re
import shutil

from .. import redact
from ..shell import Reply, must, read, read_bytes, run, tail
from .units import exec_lines, show

SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
DKMS_CERTIFICATES = ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub")


def collect() -> Reply:
    loaded = read("/proc/driver/nvidia/version")
    libraries = re.findall(
        r"libnvidia-ml\.so\.1 \([^)]*64[^)]*\) => (\S+)", must(["ldconfig", "-p"])
    )
    toolkit = read("/etc/nvidia-container-runtime/config.toml")
    daemon, fabric = "nvidia-persistenced.service", "nvidia-fabricmanager.service"
    units = show([daemon, fabric])
    return {
        "loaded": loaded,
        "libraries": [os.path.realpath(path) for path in libraries if os.path.exists(path)],
        "smi": shutil.which("nvidia-smi"),
        "uninstaller": os.path.exists("/usr/bin/nvidia-uninstall"),
        "kernel_log": "" if loaded else _kernel_log(),
        "persistenced": dict(units.get(daemon, {}), commands=exec_lines(daemon)),
        "fabric_manager": units.get(fabric, {}),
        "toolkit_config": toolkit and redact.toml(toolkit, lambda path: path[-1:] == ["runtimes"]),
        **_secure_boot(),
    }


def _kernel_log() -> str:
    lines = run(["dmesg", "--notime"]).out.splitlines()
    return tail("\n".join(x for x in lines if re.search("NVRM|module .*is rejected", x)), 3)


def _secure_boot() -> Reply:
    if (read_bytes(SECURE_BOOT) or b"")[-1:] != b"\x01":
        return {"secure_boot": False}
    files = ["/etc/dkms/framework.conf", *sorted(glob.glob("/etc/dkms/framework.conf.d/*.conf"))]
    settings = "\n".join(read(path) or "" for path in files)
    named = re.findall(r"(?m)^\s*mok_certificate=[\"']?([^\"'\s]+)", settings)[-1:]
    certificates = [path for path in (*named, *DKMS_CERTIFICATES) if os.path.exists(path)]
    answers = [run(["mokutil", "--test-key", path]).tail() for path in certificates[:1]]
    return {"secure_boot": True, "mok": "\n".join([*answers, run(["mokutil", "--sb-state"]).out])}
