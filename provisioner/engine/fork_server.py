"""Start and stop the process that holds Ansible loaded for all the plays of one run.

Loading Ansible takes several times as long as a short play, and a run has a dozen plays or more.
"""

import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# The action plugins that most plays use. A play loads any other for itself.
_COMMON_PLUGINS = ("probe", "lock", "unlock", "begin_pass", "finish_pass")


class ForkServer:
    """Any thread may use it. `folder` must be private, since its socket runs any playbook."""

    def __init__(self, folder: Path, plugins: Sequence[str] = _COMMON_PLUGINS) -> None:
        self.address = folder / "fork-server"
        self._folder = folder
        self._plugins = plugins
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def ensure_running(self, environment: Mapping[str, str]) -> None:
        """`environment` is a play's. Ansible's own settings in it hold for later plays too."""
        with self._turn:
            if self.is_running:
                return
            self._stop()
            # Without a server, each play loads Ansible for itself.
            with suppress(OSError):
                self._process = self._start(environment)

    def stop(self) -> None:
        with self._turn:
            self._stop()

    def _start(self, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        own = {name: value for name, value in environment.items() if value}
        # A play's files are removed with it, perhaps before the server has read them.
        config = self._folder / "ansible.cfg"
        shutil.copy(own["ANSIBLE_CONFIG"], config)
        own["ANSIBLE_CONFIG"] = str(config)
        self.address.unlink(missing_ok=True)
        # It listens from now on, so a play can wait there while Ansible is loaded.
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.address))
            listener.listen()
            # The engine knows the server and its plays by the address among their arguments.
            arguments = [str(listener.fileno()), str(self.address), *self._plugins]
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "provisioner.engine.forking", *arguments],
                env=own,
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None
