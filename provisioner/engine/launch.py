"""What ansible-runner starts in place of ansible-playbook: `launch SOCKET ARGUMENT...`.

It hands its terminal to the fork server at SOCKET, and lasts as long as the play does. Where no
server answers, it runs the play itself.
"""

import gc
import json
import os
import socket
import sys
from contextlib import suppress

STANDARD_STREAMS = [0, 1, 2]


def collect_less_garbage() -> None:
    gc.set_threshold(100_000)
    # A worker is forked for each node, and would copy every page that its collector visits.
    os.register_at_fork(before=gc.freeze)


def run_playbook(arguments: list[str]) -> None:
    from ansible.cli.playbook import main

    from provisioner.engine.idle_wait import sleep_while_workers_are_busy

    sleep_while_workers_are_busy()
    sys.argv = ["ansible-playbook", *arguments]
    main()


def _hand_over(server: socket.socket, address: str, arguments: list[str]) -> bool:
    """Whether the server has started the play."""
    request = {"arguments": arguments, "environment": dict(os.environ), "folder": os.getcwd()}
    try:
        server.connect(address)
        socket.send_fds(server, [b"\0"], STANDARD_STREAMS)
        server.sendall(json.dumps(request).encode() + b"\n")
        return bool(server.recv(1))
    except OSError:
        return False


def _exit_code(server: socket.socket) -> int:
    """Waits for the play, which sends its code and ends the connection. A killed one sends none."""
    with suppress(OSError), server.makefile("rb") as replies:
        if code := replies.read():
            return code[0]
    return 1


def _main(address: str, arguments: list[str]) -> None:
    # The engine cannot keep a variable from ansible-runner's child, so it empties them.
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    with socket.socket(socket.AF_UNIX) as server:
        if _hand_over(server, address, arguments):
            sys.exit(_exit_code(server))
    collect_less_garbage()
    run_playbook(arguments)


if __name__ == "__main__":
    _main(sys.argv[1], sys.argv[2:])
