"""The systemd timer that runs `remediate` for one inventory and selection."""

import json
import os
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from provisioner.drift.systemd import (
    ScheduleError,
    Systemd,
    capture,
    literal_dollars,
    literal_percents,
    quoted,
)
from provisioner.inventory.names import compress
from provisioner.remote.shell import put

# A unit has no HOME, and a PATH that may lack kubectl, so these are copied from the user's shell.
_COPIED_VARIABLES = ("PATH", "HOME", "XDG_STATE_HOME", "KUBECONFIG", "PYTHONPATH")
_LACKS_VARIABLES = "A timer lacks your variables, such as tokens and ANSIBLE_CONFIG: see --env-file"


@dataclass(frozen=True)
class TimerStatus:
    state: str  # systemd's word for it, such as "active"
    last_ended: str  # empty until a run has ended
    last_exit_code: str
    next_run: str  # the table that `systemctl list-timers` prints


@dataclass(frozen=True)
class Timer:
    name: str  # of its units, without `.service` or `.timer`
    systemd: Systemd
    inventories: tuple[Path, ...]
    limit: str | None
    forks: int
    env_file: Path | None

    @property
    def timer_file(self) -> Path:
        return self.systemd.unit_folder / f"{self.name}.timer"

    @property
    def service_file(self) -> Path:
        return self.systemd.unit_folder / f"{self.name}.service"

    def units(self, pause_seconds: int) -> dict[Path, str]:
        """The text of each unit file."""
        templates = _templates()
        service = templates.get_template("remediate.service.j2").render(
            command=self._command("remediate"),
            variables=_variables(),
            env_file=str(self.env_file or ""),
        )
        timer = templates.get_template("remediate.timer.j2").render(pause_seconds=pause_seconds)
        return {self.service_file: service, self.timer_file: timer}

    def install(self, pause_seconds: int, expected_nodes: Collection[str] = ()) -> None:
        """`expected_nodes` are those that the inventory gives in the user's shell."""
        self._try_check_as_unit(expected_nodes)
        units = self.units(pause_seconds)
        changed = [put(str(path), os.fsencode(text)) for path, text in units.items()]
        if any(changed):
            self.systemd.systemctl("daemon-reload")
        self.systemd.systemctl("enable", "--no-reload", "--now", self.timer_file.name)

    def remove(self) -> None:
        """A run that is under way is left to finish."""
        if self.timer_file.exists():
            self.systemd.systemctl("disable", "--no-reload", "--now", self.timer_file.name)
        removed = [put(str(path), None) for path in (self.timer_file, self.service_file)]
        if any(removed):
            self.systemd.systemctl("daemon-reload")

    def status(self) -> TimerStatus | None:
        """None if the timer is not installed."""
        if not self.timer_file.exists():
            return None
        timer = self.systemd.properties(self.timer_file.name, "ActiveState")
        service = self.systemd.properties(
            self.service_file.name, "ExecMainStatus", "ExecMainExitTimestamp"
        )
        listing = self.systemd.systemctl("list-timers", "--no-pager", self.timer_file.name)
        return TimerStatus(
            state=timer["ActiveState"],
            last_ended=service.get("ExecMainExitTimestamp", ""),
            last_exit_code=service.get("ExecMainStatus", ""),
            next_run=listing.partition("\n\n")[0],
        )

    def _command(self, subcommand: str) -> list[str]:
        words = [sys.executable, "-P", "-m", "provisioner", subcommand]
        words += [f"--inventory={path.absolute()}" for path in self.inventories]
        words.append(f"--forks={self.forks}")
        if self.limit:
            words.append(f"--limit={self.limit}")
        return words

    def _try_check_as_unit(self, expected_nodes: Collection[str]) -> None:
        """Raises if `check`, run as the unit would run it, fails on nodes that the user reaches."""
        check = [*self._command("check"), "--json"]
        nodes = _checked_nodes(self._run_as_unit(check))
        if missing := set(expected_nodes) - nodes.keys():
            raise ScheduleError(
                f"the unit does not get {compress(missing)} from nodes_from\n{_LACKS_VARIABLES}"
            )
        causes = {name: node["error"]["cause"] for name, node in nodes.items() if node["error"]}
        if causes and len(causes) < len(nodes):
            # A node that fails from this shell too is simply down, which is not the unit's fault.
            for name in _failing_nodes(capture([*check, f"--limit={compress(causes)}"])):
                causes.pop(name, None)
        if causes:
            raise ScheduleError(
                f"the unit cannot check {compress(causes)}: {next(iter(causes.values()))}\n"
                "A timer lacks your ssh-agent and variables: see ssh.key_file and --env-file"
            )

    def _run_as_unit(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        options = ["--wait", "--pipe", "--collect", "--quiet"]
        options += [f"--setenv={variable}" for variable in _variables()]
        if self.env_file:
            options.append(f"--property=EnvironmentFile={self.env_file}")
        return self.systemd.run("systemd-run", *options, *map(literal_dollars, command))


def _variables() -> list[str]:
    return [f"{name}={os.environ[name]}" for name in _COPIED_VARIABLES if name in os.environ]


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        quoted=quoted, literal_dollars=literal_dollars, literal_percents=literal_percents
    )
    return templates


def _checked_nodes(result: subprocess.CompletedProcess[str]) -> dict[str, Any]:
    """The nodes in the output of `check --json`."""
    try:
        document = json.loads(result.stdout)
    except ValueError:
        raise ScheduleError(
            f"the unit cannot run `check`: {result.stderr.strip()[-600:]}"
        ) from None
    if "errors" in document:
        cause = document["errors"][0]["message"]
        raise ScheduleError(f"the unit cannot run `check`: {cause}\n{_LACKS_VARIABLES}")
    return dict(document["nodes"])


def _failing_nodes(result: subprocess.CompletedProcess[str]) -> list[str]:
    """None is known to fail if `check` cannot run, as when only the unit has a token."""
    try:
        return [name for name, node in _checked_nodes(result).items() if node["error"]]
    except ScheduleError:
        return []
