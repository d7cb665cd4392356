"""Asks an Ansible inventory source for its hosts. The answer is whole, or there is none.

What Ansible and the source say is never passed on: it quotes lines, which may hold passwords.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from provisioner.inventory.live import connection, failures, listing
from provisioner.inventory.live.connection import Connection
from provisioner.inventory.live.settings import NodesFrom, Sources
from provisioner.model.secrets import VAULT_PASSWORDS
from provisioner.model.values import seconds

# These hold whatever the user's ansible.cfg says.
_ENVIRONMENT = {
    # Ansible would only warn, and go on with the hosts that it has.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
    "ANSIBLE_HOST_PATTERN_MISMATCH": "error",
    # Nothing but the answer is printed, nothing is logged, and nobody is asked.
    "ANSIBLE_VERBOSITY": "0",
    "ANSIBLE_DEBUG": "false",
    "ANSIBLE_NOCOLOR": "true",
    "ANSIBLE_FORCE_COLOR": "false",
    "ANSIBLE_INVENTORY_PLUGIN_SCRIPT_STDERR": "false",
    "ANSIBLE_LOG_PATH": os.devnull,
    "ANSIBLE_ASK_VAULT_PASS": "false",
    "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
}
# Paths that start at the user's folder, and not at the one in which Ansible is run.
_PATH_VARIABLES = ("ANSIBLE_CONFIG", "ANSIBLE_VAULT_PASSWORD_FILE")


class SourceFailure(Exception):
    """The message is for the user, and holds no secret."""


@dataclass(frozen=True)
class Host:
    groups: tuple[str, ...]  # a later one wins
    connection: Connection


@dataclass(frozen=True)
class Answer:
    hosts: dict[str, Host]  # by name, and sorted, since an API may answer in any order
    groups: frozenset[str]  # all of the source's, even those without a host that was taken


def read(settings: NodesFrom, sources: Sources) -> Answer:
    for path in sources.paths:
        if not os.path.exists(path):
            raise SourceFailure(f"{path} does not exist")
    arguments = [f"--inventory={path}" for path in sources.paths]
    limit = [f"--limit={settings.limit}"] if settings.limit else []
    result = _run([*arguments, *limit], sources.folder, settings.timeout)
    by_hand = shlex.join(["ansible-inventory", "--graph", *arguments])
    advice = f"To see why, run `{by_hand}` in {sources.folder}"
    if cause := failures.cause(result, settings.limit or ""):
        raise SourceFailure(f"the source cannot be read: {cause}. {advice}")
    try:
        listed = json.loads(result.stdout)
    except ValueError:
        raise SourceFailure(f"{failures.cause_of_printing(result.stdout)}. {advice}") from None
    if not listed["hosts"]:
        matching = " that matches nodes_from.limit" if listed["has_hosts"] else ""
        raise SourceFailure(f"the source has no host{matching}. {advice}")
    hosts = {
        name: Host(tuple(host["groups"]), connection.from_variables(host["variables"]))
        for name, host in sorted(listed["hosts"].items())
    }
    return Answer(hosts, frozenset(listed["groups"]))


def _run(arguments: list[str], folder: Path, timeout: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-P", listing.__file__, ",".join(connection.VARIABLES), *arguments]
    typed_password = VAULT_PASSWORDS[-1] if VAULT_PASSWORDS else ""
    if typed_password:
        command.append("--vault-password-file=/dev/stdin")
    try:
        with (
            tempfile.TemporaryDirectory() as scratch,
            subprocess.Popen(
                command,
                cwd=folder,
                env=_environment(scratch),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            ) as process,
        ):
            try:
                stdout, stderr = process.communicate(typed_password, seconds(timeout))
            except BaseException:
                # The whole group, so that a script that hangs ends too.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
    except subprocess.TimeoutExpired:
        message = f"the source did not answer within {timeout}: see nodes_from.timeout"
        raise SourceFailure(message) from None
    except OSError as error:
        raise SourceFailure(f"ansible-inventory cannot be run: {error}") from None
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def _environment(scratch: str) -> dict[str, str]:
    environment = {**os.environ, **_ENVIRONMENT, "ANSIBLE_LOCAL_TEMP": scratch}
    for name in _PATH_VARIABLES:
        if path := environment.get(name):
            environment[name] = os.path.abspath(os.path.expanduser(path))
    return environment
