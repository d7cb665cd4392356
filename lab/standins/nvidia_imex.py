#!/usr/bin/python3 -BS
"""nvidia-imex VERSION -c FILE: reads its node list once, forks, and keeps calling its peers."""

import json
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from imex_protocol import ask, read_config
from machine import loaded_version


def listen_for_peers(nodes: list[str], port: str) -> socket.socket:
    """It finds its own address in the list."""
    for address in nodes:
        with suppress(OSError):
            return socket.create_server((address, int(port)))
    sys.exit("no address in the node configuration file belongs to this node")


def listen_for_commands(config: dict[str, str]) -> list[socket.socket]:
    if config["IMEX_CMD_ENABLED"] != "1":
        return []
    listeners = [socket.create_server(("", int(config["IMEX_CMD_PORT"])))]
    if path := config["IMEX_CMD_UNIX_DOMAIN_PATH"]:
        Path(path).unlink(missing_ok=True)
        listeners.append(socket.create_server(path, family=socket.AF_UNIX))
    return listeners


def serve(listener: socket.socket, state: dict[str, Any]) -> None:
    while True:
        with listener.accept()[0] as client, suppress(OSError):
            client.sendall(json.dumps(state).encode())


def link(own: dict[str, Any], peer: dict[str, Any] | None, before: str) -> str:
    if peer is None:
        return "N" if before == "N" else "R"
    if peer["version"] != own["version"]:
        return "!V!"
    return "C" if peer["nodes"] == own["nodes"] else "!M!"


def main(version: str, *argv: str) -> None:
    config = read_config(list(argv))
    if loaded_version() != version:
        sys.exit(f"IMEX {version} does not match the loaded driver, {loaded_version()}")
    node_list = Path(config["IMEX_NODE_CONFIG_FILE"])
    if not node_list.exists():
        sys.exit(f"failed to open the node configuration file {node_list}")
    nodes = [line for line in node_list.read_text().splitlines() if line[:1] not in ("", "#")]
    listeners = [listen_for_peers(nodes, config["SERVER_PORT"]), *listen_for_commands(config)]
    if os.fork():
        return
    Path("/proc/self/comm").write_text("nvidia-imex")
    links = dict.fromkeys(nodes, "N")
    own_address = listeners[0].getsockname()[0]
    state = {"version": version, "nodes": nodes, "links": links, "address": own_address}
    for listener in listeners:
        threading.Thread(target=serve, args=(listener, state), daemon=True).start()
    while True:
        for address in nodes:
            links[address] = link(state, ask(address, config["SERVER_PORT"]), links[address])
        time.sleep(0.5)


if __name__ == "__main__":
    main(*sys.argv[1:])
