"""Run a playbook on an execution node: ansible-runner's three stages, over SSH or Receptor."""

import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import ansible_runner

from provisioner.components.node import Node
from provisioner.engine import export, variables

# Receptor keeps a job open for a node that is gone, so a silent one is asked for a sign of life.
SILENCE_SECONDS = 20


def run(
    node: Node,
    folder: Path,
    job: dict[str, Any],
    handle: Callable[[dict[str, Any]], bool],
    is_cancelled: Callable[[], bool],
) -> str:
    """Why the site was lost, if it was. `node` is any of its nodes; `folder` has the project."""
    export.copy_parts(folder / "project")
    try:
        if node.ssh.known_hosts_file:
            shutil.copy(node.ssh.known_hosts_file, folder / "project" / variables.KNOWN_HOSTS)
        key = {"ssh_key": Path(node.ssh.key_file).read_text()} if node.ssh.key_file else {}
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        carrier: Any = subprocess.Popen(_carrier(node), **pipes, start_new_session=True)
    except OSError as error:
        return f"{error.filename}: {error.strerror}"
    heard, said, over = [time.monotonic()], [""], threading.Event()

    def on_event(event: dict[str, Any]) -> bool:
        heard[0] = time.monotonic()
        return handle(event)

    def watch() -> None:
        while not over.wait(0.5) and not is_cancelled():
            if node.execution_node.receptor and time.monotonic() - heard[0] > SILENCE_SECONDS:
                if not _answers(node):
                    said[0] = "it does not answer Receptor's ping"
                    break
                heard[0] = time.monotonic()
        carrier.kill()

    def listen() -> None:
        text = carrier.stderr.read().decode(errors="replace").strip()
        said[0] = said[0] or "\n".join(text.splitlines()[-3:])

    sender = threading.Thread(target=_send, args=(carrier.stdin, folder, job | key))
    helpers = [sender, threading.Thread(target=watch), threading.Thread(target=listen, daemon=True)]
    for helper in helpers:
        helper.start()
    status = "error"
    try:
        with suppress(Exception):  # a stream that is cut off can end in any error
            status = ansible_runner.run(
                streamer="process",
                _input=carrier.stdout,
                event_handler=on_event,
                cancel_callback=is_cancelled,  # or the runner would take the signal handlers
                private_data_dir=str(folder),
                quiet=True,
            ).status
        with suppress(subprocess.TimeoutExpired):
            carrier.wait(5)
    finally:
        over.set()
        for helper in helpers:
            helper.join(5)
        carrier.wait()
    return "" if status in ("successful", "failed") else said[0] or "the connection to it ended"


def _send(pipe: IO[bytes], folder: Path, job: dict[str, Any]) -> None:
    with suppress(OSError), pipe:
        ansible_runner.run(streamer="transmit", _output=pipe, private_data_dir=str(folder), **job)


def _receptor(node: Node) -> list[str]:
    beside = shutil.which("receptorctl", path=Path(sys.executable).parent)
    return [beside or "receptorctl", "--socket", node.execution_node.socket or ""]


def _carrier(node: Node) -> list[str]:
    site = node.execution_node
    if site.receptor:
        options = ["--node", site.receptor, "--payload", "-", "--follow", "--rm"]
        return [*_receptor(node), "work", "submit", *options, site.work_type]
    options = [*variables.ssh_options(node.ssh), "-o", "ConnectTimeout=15"]
    return ["ssh", *options, f"ssh://{site.ssh}", "ansible-runner", "worker"]


def _answers(node: Node) -> bool:
    argv = [*_receptor(node), "ping", "--count=1", node.execution_node.receptor or ""]
    try:
        return (
            "Reply from" in subprocess.run(argv, capture_output=True, text=True, timeout=30).stdout
        )
    except subprocess.TimeoutExpired:
        return False
