"""The checks of checks.yml, as a pyinfra deploy."""

from io import StringIO
from pathlib import Path

import yaml
from pyinfra.context import host
from pyinfra.facts.server import Command
from pyinfra.operations import apt, files, systemd

QUESTIONS = yaml.safe_load(Path(__file__).with_name("questions.yml").read_text())["questions"]
DROP_INS = "/etc/systemd/system/nvidia-persistenced.service.d"
KERNEL = host.get_fact(Command, "cat /proc/sys/kernel/osrelease")
PACKAGES = [
    *("nvidia-headless-no-dkms-580-server-open", "nvidia-utils-580-server"),
    *("libnvidia-encode-580-server", f"linux-modules-nvidia-580-server-open-{KERNEL}"),
    *("nvidia-container-toolkit", "nvidia-container-toolkit-base"),
    *("libnvidia-container-tools", "libnvidia-container1"),
]

files.directory(path=DROP_INS)
for path in (
    *("/etc/apt/keyrings/toolkit.asc", "/etc/apt/sources.list.d/toolkit.list"),
    *("/etc/modprobe.d/nouveau.conf", f"{DROP_INS}/on.conf"),
):
    files.put(src=StringIO("content"), dest=path)
files.replace(
    path="/etc/apt/sources.list.d/ubuntu.sources", text="main$", replace="main restricted"
)
apt.packages(packages=PACKAGES)
for service in ("nvidia-persistenced", "containerd"):
    systemd.service(service=service, running=True)
for command in (
    "grep -l 0x10de /sys/bus/pci/devices/*/vendor",
    "apt-mark showhold",
    "containerd config dump",
    *QUESTIONS,
):
    host.get_fact(Command, command)
