"""Stand-ins for DCGM's packages, with the names, dependencies and units of 4.6.0.

Like the real ones, they neither enable nor start a service, and do not stop one when removed.
"""

from lab import payloads
from lab.debs import Package

VERSION = "1:4.6.0-1"
_CORE = "datacenter-gpu-manager-4-core"
_ENGINE_UNIT = """\
[Unit]
Description=NVIDIA DCGM service

[Service]
ExecStart=/usr/bin/nv-hostengine -n --service-account nvidia-dcgm
Restart=on-abort

[Install]
Alias=dcgm.service
WantedBy=multi-user.target
"""
_EXPORTER_UNIT = """\
[Unit]
Description=NVIDIA DCGM-exporter service
Wants=nvidia-dcgm.service
After=nvidia-dcgm.service

[Service]
StandardOutput=append:/var/log/dcgm-exporter.log
StandardError=append:/var/log/dcgm-exporter.log
ExecStart=/usr/bin/dcgm-exporter -f /etc/dcgm-exporter/default-counters.csv
Restart=on-abort

[Install]
WantedBy=multi-user.target
"""


def packages() -> list[Package]:
    core = {
        **payloads.program("/usr/bin/dcgmi", "dcgmi.py"),
        **payloads.program("/usr/bin/nv-hostengine", "nv_hostengine.py"),
        "/usr/lib/systemd/system/nvidia-dcgm.service": _ENGINE_UNIT,
    }
    exporter = {
        **payloads.program("/usr/bin/dcgm-exporter", "dcgm_exporter.py"),
        "/usr/lib/systemd/system/nvidia-dcgm-exporter.service": _EXPORTER_UNIT,
    }
    parts = [
        Package(f"datacenter-gpu-manager-4-{part}", VERSION, f"{_CORE} (= {VERSION})")
        for part in ("cuda12", "cuda13", "proprietary")
    ]
    return [
        Package(_CORE, VERSION, files=core),
        *parts,
        Package("datacenter-gpu-manager-exporter", "4.8.2-1", _CORE, exporter),
    ]
