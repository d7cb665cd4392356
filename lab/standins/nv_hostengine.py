#!/usr/bin/python3 -BS
"""nv-hostengine -n: keeps a GPU open, and tells clients of the GPUs that it started with."""

import json
import socket
import sys
from contextlib import suppress
from pathlib import Path

import nvml

ADDRESS = ("127.0.0.1", 5555)


def main() -> None:
    try:
        nvml.driver_version()
        gpus = nvml.started_gpus()
    except nvml.Refusal as refusal:
        sys.exit(str(refusal))
    listing = json.dumps([[gpu.name, gpu.address, gpu.uuid] for gpu in gpus]).encode()
    Path("/proc/self/comm").write_text("nv-hostengine")
    with open("/dev/nvidia0"), socket.create_server(ADDRESS) as listener:
        while True:
            with listener.accept()[0] as client, suppress(OSError):
                client.sendall(listing)


if __name__ == "__main__":
    main()
