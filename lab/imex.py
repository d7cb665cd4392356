"""The files of IMEX's package. Its settings and their values are those of NVIDIA's config.cfg."""

from lab import payloads

_CONFIG = """\
# NVIDIA IMEX configuration file.
LOG_LEVEL=4
DAEMONIZE=1
BIND_INTERFACE_IP=
SERVER_PORT=50000
IMEX_NODE_CONFIG_FILE=/etc/nvidia-imex/nodes_config.cfg
IMEX_WAIT_FOR_QUORUM=RECOVERY
IMEX_CMD_ENABLED=1
IMEX_CMD_PORT=50005
IMEX_CMD_UNIX_DOMAIN_PATH=
"""
_UNIT = """\
[Unit]
Description=NVIDIA IMEX service
After=network-online.target

[Service]
Type=forking
TimeoutStartSec=infinity
ExecStart=/usr/bin/nvidia-imex -c /etc/nvidia-imex/config.cfg

[Install]
WantedBy=multi-user.target
"""


def files(driver: str) -> payloads.Files:
    return {
        **payloads.program("/usr/bin/nvidia-imex", f"nvidia_imex.py {driver}"),
        **payloads.program("/usr/bin/nvidia-imex-ctl", "nvidia_imex_ctl.py"),
        "/etc/nvidia-imex/config.cfg": _CONFIG,
        "/usr/lib/systemd/system/nvidia-imex.service": _UNIT,
    }
