"""schedule: a systemd timer that runs `remediate`."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from provisioner.cli.loading import refuse, selection
from provisioner.cli.options import Options
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.model.values import DURATION, seconds
from provisioner.remote.shell import put
from provisioner.report.text import printable


class ScheduleError(Exception):
    pass


def _quoted(word: str) -> str:
    """As one word of a unit file, in which nothing is expanded."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")


@dataclass(frozen=True)
class Schedule:
    options: Options
    for_user: bool
    env_file: Path | None

    @property
    def name(self) -> str:
        return f"provisioner-{self.options.label}"

    def path(self, kind: str) -> Path:
        home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")
        return (home if self.for_user else Path("/etc/systemd/system")) / f"{self.name}.{kind}"

    def command(self, name: str) -> list[str]:
        limit = [f"--limit={self.options.limit}"] if self.options.limit else []
        own = [f"--inventory={self.options.inventory.absolute()}", f"--forks={self.options.forks}"]
        return [sys.executable, "-P", "-m", "provisioner", name, *own, *limit]

    @property
    def variables(self) -> list[str]:
        """A unit has no HOME, and a PATH that may lack kubectl."""
        names = ("PATH", "HOME", "XDG_STATE_HOME", "KUBECONFIG", "PYTHONPATH")
        return [f"{name}={os.environ[name]}" for name in names if name in os.environ]

    def units(self, every: int) -> dict[Path, str]:
        start = " ".join(_quoted(word).replace("$", "$$") for word in self.command("remediate"))
        service = [
            *(
                "[Unit]",
                "Description=Check and repair the GPU fleet",
                "After=network-online.target",
            ),
            *("", "[Service]", "Type=oneshot", f"ExecStart={start}"),
            *(f"Environment={_quoted(variable)}" for variable in self.variables),
            *[f"EnvironmentFile={str(self.env_file).replace('%', '%%')}"] * bool(self.env_file),
            "# Drift and waiting are results, and no failure of the unit.",
            *("SuccessExitStatus=3 4", "KillMode=mixed"),
        ]
        timer = [
            *("[Unit]", "Description=Check and repair the GPU fleet regularly", "", "[Timer]"),
            *(f"OnActiveSec={min(every, 60)}s", f"OnUnitInactiveSec={every}s", "AccuracySec=1s"),
            *("", "[Install]", "WantedBy=timers.target"),
        ]
        return {
            self.path(k): "\n".join(x) + "\n" for k, x in (("service", service), ("timer", timer))
        }

    def _systemd(self, program: str, *argv: str) -> subprocess.CompletedProcess[str]:
        try:
            words = [program, *["--user"] * self.for_user, *argv]
            return subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        except FileNotFoundError:
            raise ScheduleError(
                f"{program} is not here: run `remediate` from another scheduler"
            ) from None

    def systemctl(self, *argv: str) -> str:
        done = self._systemd("systemctl", *argv)
        if done.returncode:
            raise ScheduleError(f"systemctl {argv[0]} failed: {done.stderr.strip()}")
        return done.stdout

    def prove(self) -> None:
        """Run `check` as the unit would. A node that is simply down is no fault of the unit's."""
        own = [f"--setenv={variable}" for variable in self.variables]
        own += [f"--property=EnvironmentFile={self.env_file}"] * bool(self.env_file)
        check = [*self.command("check"), "--json"]
        words = [word.replace("$", "$$") for word in check]
        done = self._systemd(
            "systemd-run", "--wait", "--pipe", "--collect", "--quiet", *own, *words
        )
        total, lost = _unreached(done)
        if lost and len(lost) < total:
            again = subprocess.run(
                [*check, f"--limit={compress(lost)}"], capture_output=True, text=True
            )
            lost = {name: lost[name] for name in lost.keys() - _unreached(again)[1].keys()}
        if lost:
            raise ScheduleError(
                f"the unit cannot check {compress(lost)}: {next(iter(lost.values()))}\n"
                "A timer lacks your ssh-agent and variables: see ssh.key_file and --env-file"
            )


def _unreached(done: subprocess.CompletedProcess[str]) -> tuple[int, dict[str, str]]:
    try:
        document = json.loads(done.stdout)
    except ValueError:
        raise ScheduleError(f"the unit cannot run `check`: {done.stderr.strip()[-600:]}") from None
    if "errors" in document:
        raise ScheduleError(f"the unit cannot run `check`: {document['errors'][0]['message']}")
    nodes = document["nodes"]
    return len(nodes), {
        name: node["error"]["cause"] for name, node in nodes.items() if node["error"]
    }


def schedule(plan: Schedule, every: str | None, action: str | None) -> int:
    options = plan.options
    try:
        if action in ("status", "remove"):
            return _status(plan) if action == "status" else _remove(plan)
        if not re.fullmatch(DURATION, every or ""):
            refuse(options, Problem(0, "--every", "must be a duration such as 15m or 1h"))
        selection(options)
        if not str(plan.env_file).isprintable():
            refuse(options, Problem(0, "--env-file", "must be a path without control characters"))
        units = plan.units(seconds(every or ""))
        if action == "print":
            click.echo("\n".join(f"# {path}\n{text}" for path, text in units.items()), nl=False)
        else:
            _install(plan, units)
    except (ScheduleError, OSError) as error:
        click.echo(printable(str(error)), err=True)
        return 1
    return 0


def _install(plan: Schedule, units: dict[Path, str]) -> None:
    plan.prove()
    if [path for path, text in units.items() if put(str(path), os.fsencode(text))]:
        plan.systemctl("daemon-reload")
    plan.systemctl("enable", "--no-reload", "--now", f"{plan.name}.timer")
    click.echo(
        f"{plan.name}.timer is on. Its output: journalctl {'--user ' * plan.for_user}-u {plan.name}"
    )
    if plan.for_user:
        click.echo("It runs only while you are logged in, unless you run `loginctl enable-linger`.")


def _status(plan: Schedule) -> int:
    if not plan.path("timer").exists():
        click.echo("This inventory and selection have no schedule.")
        return 3
    fields = "--property=ActiveState,ExecMainStatus,ExecMainExitTimestamp"
    timer, service = (
        dict(re.findall(r"(\w+)=(.*)", plan.systemctl("show", fields, f"{plan.name}.{kind}")))
        for kind in ("timer", "service")
    )
    ended = service.get("ExecMainExitTimestamp")
    last = f"ended {ended}, with exit {service['ExecMainStatus']}" if ended else "has not ended yet"
    click.echo(f"{plan.name}.timer is {timer['ActiveState']}. Its last run {last}.")
    click.echo(plan.systemctl("list-timers", "--no-pager", f"{plan.name}.timer").split("\n\n")[0])
    return 0 if timer["ActiveState"] == "active" else 3


def _remove(plan: Schedule) -> int:
    """A run that is under way is left to finish."""
    if plan.path("timer").exists():
        plan.systemctl("disable", "--no-reload", "--now", f"{plan.name}.timer")
    if [kind for kind in ("timer", "service") if put(str(plan.path(kind)), None)]:
        plan.systemctl("daemon-reload")
    click.echo("This inventory and selection have no schedule now.")
    return 0
