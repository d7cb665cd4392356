"""What the IMEX daemon and its control program share. The real ones speak gRPC, and these JSON."""

import json
import re
import socket
from pathlib import Path
from typing import Any


def read_config(argv: list[str]) -> dict[str, str]:
    path = argv[argv.index("-c") + 1] if "-c" in argv else "/etc/nvidia-imex/config.cfg"
    return dict(re.findall(r"(?m)^(\w+)=(.*)", Path(path).read_text()))


def ask(address: str, port: str) -> dict[str, Any] | None:
    """The state of the daemon that listens there, if one does."""
    try:
        with socket.create_connection((address, int(port)), timeout=1) as connection:
            state: dict[str, Any] = json.loads(connection.makefile().read())
    except (OSError, ValueError):
        return None
    return state
