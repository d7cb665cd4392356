"""ansible-runner, with its unsafe defaults overcome. docs/architecture.md lists them."""

import hashlib
import json
import math
import os
import re
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import ansible_runner
import psutil

from provisioner.components.node import Node
from provisioner.components.site.role import Role
from provisioner.engine import (
    advice,
    config,
    execution_node,
    open_files,
    playbooks,
    site_roles,
    variables,
)
from provisioner.engine.calls import Call, Lock, Probe
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.fork_server import ForkServer
from provisioner.engine.listener import Listener
from provisioner.engine.log import Log
from provisioner.engine.protocol import Cancelled, Pass
from provisioner.engine.sealing import SecretSealer
from provisioner.engine.variables import Variables
from provisioner.model.secrets import SecretError, secrets_in, vault_passwords

_Hosts = Mapping[Node, Variables]
_Item = TypeVar("_Item")
# All that Ansible and ssh inherit. ansible-runner writes the environment to disk.
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SSH_AUTH_SOCK", "KRB5CCNAME", "XDG_RUNTIME_DIR"),
    *("PYTHONPATH", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "AWS_PROFILE", "AWS_REGION"),
)
# Uncompressed, the probe's reply takes a round trip more on a new connection.
_SWEEP_SSH_ARGS = "-C -o ControlPath=none"
# The timeout says how often a play is asked whether it has been cancelled.
_RUNNER_SETTINGS = {"pexpect_timeout": 0.2, "suppress_output_file": True}
_ENDED_EARLY = "If the role has `meta: end_host` or `end_play`, make that `meta: end_role`"


@dataclass(frozen=True)
class Play:
    playbook: str
    keeps_connections: bool = True
    roles: Collection[Role] = ()  # of the site's own, which it runs
    vault_passwords: Sequence[str] = field(default=(), repr=False)  # for those roles' files
    forks: int | None = None  # if it has only a share of the engine's


class AnsibleEngine:
    """Runs playbooks, from any thread. All that it writes is removed on exit, but for the log."""

    def __init__(self, forks: int, echo: Callable[[str], None] | None = None) -> None:
        self.log = Log()
        self.cancel = threading.Event()
        self.forks, self._echo = forks, echo
        open_files.allow_for(forks)
        # A socket's path is limited to about a hundred bytes.
        parent = tempfile.gettempdir()
        short = len(parent) < 40 and re.fullmatch(r"[\w/.-]+", parent)
        self._folder = Path(
            tempfile.mkdtemp(prefix="provisioner-", dir=parent if short else "/tmp")
        )
        self._sealer = SecretSealer()
        self._fork_server = ForkServer(self._folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reap()
        shutil.rmtree(self._folder, ignore_errors=True)
        self.log.close()

    def reap(self) -> None:
        """End Ansible's workers and the ssh masters, which outlive the runner."""
        self._fork_server.stop()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if any(f"{self._folder}/" in word for word in process.cmdline()):
                    process.kill()

    def call(self, calls: Mapping[Node, Call]) -> dict[str, Outcome]:
        if not calls:
            self._stop_if_cancelled()
            return {}
        tasks = {
            node: [call, Probe.of(node)] if isinstance(call, Lock) else [call]
            for node, call in calls.items()
        }
        playbook = playbooks.for_calls([call for own in tasks.values() for call in own])
        hosts = {node: variables.for_calls(node, own) for node, own in tasks.items()}
        first = next(iter(calls.values()))
        # A kept connection is a process, and one for each node of a fleet would fill the memory.
        is_sweep = len(calls) > self.forks and not isinstance(first, Lock)
        return self.run(Play(playbook, keeps_connections=not is_sweep), hosts, first.expects)

    def change(
        self,
        passes: Mapping[Node, Pass],
        on_step: Callable[[str, str], None],
        give_up: Callable[[], bool],
    ) -> dict[str, Outcome]:
        """Each role of the site's gets a play of its own, since a fault in it can end the play.

        The plays run side by side, since a node's lock would lapse while it waited for another's
        role. They share the forks by their numbers of nodes, and each has at least one.
        """
        self._stop_if_cancelled()
        by_roles: dict[frozenset[Role], dict[Node, Pass]] = {}
        for node, work in passes.items():
            by_roles.setdefault(site_roles.named_by(work.fixes), {})[node] = work
        outcomes: dict[str, Outcome] = {}
        plays: list[tuple[Play, _Hosts]] = []
        for roles, members in by_roles.items():
            playbook = playbooks.for_pass(fix for work in members.values() for fix in work.fixes)
            hosts = {node: variables.for_pass(node, work) for node, work in members.items()}
            try:
                passwords = _vault_passwords_for(roles)
            except SecretError as error:
                failure = Failure("read a secret", str(error), lacks_secret=True)
                outcomes |= {node.name: Outcome(failure=failure) for node in members}
                continue
            forks = math.ceil(self.forks * len(members) / len(passes))
            plays.append(
                (Play(playbook, roles=roles, vault_passwords=passwords, forks=forks), hosts)
            )

        def run_one(play_and_hosts: tuple[Play, _Hosts]) -> None:
            play, hosts = play_and_hosts
            outcomes.update(self.run(play, hosts, Probe.expects, on_step, give_up))

        self._side_by_side(run_one, plays, at_most=self.forks)
        return outcomes

    def run(
        self,
        play: Play,
        hosts: Mapping[Node, Variables],
        expect: str,
        on_step: Callable[[str, str], None] | None = None,
        give_up: Callable[[], bool] = lambda: False,
    ) -> dict[str, Outcome]:
        """Each node's outcome. One whose reply lacks `expect` has failed, whatever Ansible says.

        A node that needs a secret which cannot be read fails, and is left out of the play.
        """
        outcomes = {
            node.name: Outcome(failure=self._read_secrets(node, own)) for node, own in hosts.items()
        }
        playable = {node: own for node, own in hosts.items() if not outcomes[node.name].failure}
        hidden = self._sealer.lines_of(secrets_in(list(playable.values()))) if play.roles else []
        listener = Listener(outcomes, self.log, self._echo, on_step, hidden)

        def is_over() -> bool:
            return self.cancel.is_set() or give_up()

        def launch(members: _Hosts) -> None:
            try:
                lost = self._play(play, members, listener.handle, is_over)
            except OSError as error:
                lost = Failure("run Ansible", self._unwritable(error), on_controller=True)
            failures = {n: failure for n in members if (failure := outcomes[n.name].failure)}
            for node, failure in advice.with_cures(failures).items():
                outcome = outcomes[node.name]
                outcome.failure = failure
            for outcome in (outcomes[node.name] for node in members):
                if expect not in outcome.reply:
                    outcome.failure = outcome.failure or lost

        self._side_by_side(launch, _by_site(playable))
        self._stop_if_cancelled()
        for outcome in outcomes.values():
            if expect not in outcome.reply and not outcome.failure:
                guess = _ENDED_EARLY if outcome.failed_step else ""
                said = open_files.shortage(self.forks) + (listener.last_complaint or guess)
                cause = f"no result came back. {said}".strip()
                outcome.failure = Failure("run Ansible", cause, on_controller=True)
        return outcomes

    def _unwritable(self, error: OSError) -> str:
        return f"its files cannot be written in {self._folder.parent} here: {error.strerror}"

    def _stop_if_cancelled(self) -> None:
        if self.cancel.is_set():
            raise Cancelled

    def _play(
        self,
        play: Play,
        hosts: _Hosts,
        handle: Callable[[dict[str, Any]], bool],
        is_over: Callable[[], bool],
    ) -> Failure | None:
        """Run the playbook on the hosts of one site. Returns why the site was lost, if it was."""
        first = next(iter(hosts))
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as name:
            job = self._job(Path(name), play, hosts)
            if not first.execution_node.name:
                self._run_here(Path(name), play, job, handle, is_over)
            elif cause := execution_node.run(first, Path(name), job, handle, is_over):
                step = f"reach the execution node {first.execution_node.name}"
                return Failure(step, cause, unreachable=True)
        return None

    def _side_by_side(
        self, work: Callable[[_Item], None], items: Sequence[_Item], at_most: int | None = None
    ) -> None:
        if len(items) == 1:
            work(items[0])
            return
        with ThreadPoolExecutor(at_most or max(len(items), 1)) as pool:
            try:
                list(pool.map(work, items))
            except BaseException:
                self.cancel.set()
                raise

    def _job(self, folder: Path, play: Play, hosts: _Hosts) -> dict[str, Any]:
        """Write the project, and return ansible-runner's arguments for it."""
        is_here = not next(iter(hosts)).execution_node.name
        # Ansible's own socket names would confuse equal addresses behind different bastions.
        prefix = f"{self._folder}/" if is_here else f"%(directory)s/{self._folder.name[-8:]}"
        sockets = {
            n: {**own, "ansible_control_path": prefix + _digest(n.name)} for n, own in hosts.items()
        }
        inventory = variables.inventory(sockets, self._sealer.seal)
        (folder / "project").mkdir()
        (folder / "env").mkdir()
        # ansible-runner drops its argument `settings` unless this file exists.
        (folder / "env/settings").write_text(json.dumps(_RUNNER_SETTINGS))
        (folder / "inventory.json").write_text(inventory)
        (folder / "project/playbook.yml").write_text(play.playbook)
        keys = [self._sealer.key] if '"__ansible_vault"' in inventory else []
        passwords = {f"key{index}": key for index, key in enumerate([*keys, *play.vault_passwords])}
        if is_here:
            settings = config.for_here(self._folder, play.roles, bool(passwords))
            (folder / "ansible.cfg").write_text(settings)
        else:
            settings = config.for_execution_node(play.roles, bool(passwords))
            (folder / "project/ansible.cfg").write_text(settings)
            site_roles.copy(play.roles, folder / "project")
        prompts = {rf"Vault password \({name}\):\s*$": key for name, key in passwords.items()}
        return {
            "playbook": str(folder / "project/playbook.yml"),
            "inventory": str(folder / "inventory.json"),
            "forks": play.forks or self.forks,
            "envvars": {
                "ANSIBLE_CONFIG": str(folder / "ansible.cfg") if is_here else "ansible.cfg",
                "ANSIBLE_HOST_KEY_CHECKING": "True",
                "LC_ALL": "en_US.UTF-8" if is_here and sys.platform == "darwin" else "C.UTF-8",
                "MAX_EVENT_RES": str(1 << 27),
                # What Ansible's libraries deprecate is nothing that a user can act on.
                "PYTHONWARNINGS": "ignore",
                **({} if play.keeps_connections else {"ANSIBLE_SSH_ARGS": _SWEEP_SSH_ARGS}),
            },
            "cmdline": " ".join(f"--vault-id {name}@prompt" for name in passwords) or None,
            "passwords": prompts or None,
            "suppress_env_files": True,
        }

    def _run_here(
        self,
        folder: Path,
        play: Play,
        job: dict[str, Any],
        handle: Callable[[dict[str, Any]], bool],
        is_over: Callable[[], bool],
    ) -> None:
        # ansible-runner passes the whole environment on, and writes it to disk. It can only be
        # told to override a variable, so the unwanted ones are emptied, and `launch` drops them.
        emptied = {name: "" for name in os.environ if name not in _INHERITED}
        # The fork server's Ansible has been told to find only our own collection.
        uses_server = not play.roles
        address = str(self._fork_server.address if uses_server else folder / "no-server")
        # The Ansible of this environment, whatever PATH holds.
        launch = shlex.join(["-P", "-m", "provisioner.engine.launch", address, job["playbook"]])
        arguments = job | {
            "binary": sys.executable,
            "cmdline": f"{launch} {job['cmdline'] or ''}",
            "envvars": emptied | job["envvars"],
        }

        def on_status(status: dict[str, Any], **_: object) -> None:
            # Only now is the environment complete, with ansible-runner's own settings.
            if uses_server and status["status"] == "starting":
                self._fork_server.ensure_running(status["env"])

        ansible_runner.run(
            private_data_dir=str(folder),
            **arguments,
            fact_cache_type="memory",
            quiet=True,
            event_handler=handle,
            status_handler=on_status,
            # With a callback of ours, the runner leaves the signal handlers alone.
            cancel_callback=is_over,
        )

    def _read_secrets(self, node: Node, own: Variables) -> Failure | None:
        try:
            for secret in secrets_in(variables.connection(node) | own):
                self._sealer.seal(secret)
        except SecretError as error:
            return Failure("read a secret", str(error), lacks_secret=True)
        return None


def _vault_passwords_for(roles: Collection[Role]) -> list[str]:
    """Ansible gets the user's passwords only for a role that has something to open with them."""
    for role in roles:
        if role.has_vault:
            return vault_passwords(f"the role {role.short_name}, which has encrypted files,")
    return []


def _by_site(hosts: _Hosts) -> list[_Hosts]:
    """The hosts that can share a run of Ansible. A run elsewhere carries one set of SSH files."""
    sites: dict[object, dict[Node, Variables]] = {}
    for node, own in hosts.items():
        place = None
        if node.execution_node.name:
            place = (node.execution_node, node.ssh.key_file, node.ssh.known_hosts_file)
        sites.setdefault(place, {})[node] = own
    return list(sites.values())


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
