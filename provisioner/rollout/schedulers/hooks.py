"""The user's own commands around a node's disruption, run on the controller."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress

from provisioner.components.node import Node
from provisioner.model.values import Program


def run(program: Program, node: Node, limit: int, tick: Callable[[], None]) -> str:
    """Why it failed, if it did. `tick` is called while it runs, and may raise to end it."""
    own = {"PROVISIONER_NODE": node.name, "PROVISIONER_ADDRESS": node.address or node.name}
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                program.argv,
                cwd=program.folder,
                env=os.environ | own,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return f"{program.argv[0]} cannot be run: {error.strerror}"
        deadline = time.monotonic() + limit
        try:
            while process.poll() is None and time.monotonic() < deadline:
                tick()
                time.sleep(0.1)
        finally:
            if is_late := process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(max(output.seek(0, os.SEEK_END) - 2000, 0))
        said = output.read().decode(errors="replace").strip().splitlines()[-6:]
    if not process.returncode:
        return ""
    how = "did not end within rollout.hooks.timeout" if is_late else f"exited {process.returncode}"
    return "\n".join([f"{program.argv[0]} {how}", *said])
