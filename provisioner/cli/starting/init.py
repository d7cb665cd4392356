"""init: write an inventory from an example, or from nodes that already run."""

import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from provisioner.adopt import compose, discover
from provisioner.adopt.compose import FlatSettings
from provisioner.catalog.gpus import STARTER_BRANCH
from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.cli.session import surveyed, tell
from provisioner.cli.starting import new_inventory
from provisioner.components.imex import discover as imex
from provisioner.components.slurm import discover as slurm
from provisioner.engine.playbooks import EXAMPLES
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.model.finding import Trait
from provisioner.status import Status

_EXAMPLES = {"mke": "mke-operator", "kubevirt": "kubevirt-dra", "openshift": "openshift-dra"}
_FLAGS = {
    "`address`": "HOST",
    "ssh.user": "USER@HOST",
    "ssh.port": "HOST:PORT",
    "ssh.key_file": "--key-file",
    "ssh.bastion": "--bastion",
    "ssh.become_password": "-K",
}
_HOST = re.compile(r"(?:(?P<user>.+)@)?(?P<name>(?:\[[^][]*\]|[^:@])+)(?::(?P<port>\d+))?")


def from_example(options: Options, platform: str) -> int:
    new_inventory.refuse_existing(options)
    text = (EXAMPLES / f"{_EXAMPLES.get(platform, platform)}.yaml").read_text(encoding="utf-8")
    new_inventory.write(options, text, "Put your own names in it, then run `provisioner validate`.")
    return 0


def from_nodes(options: Options, hosts: tuple[str, ...], ssh: FlatSettings) -> int:
    """Exits 1 if any host was left out."""
    new_inventory.refuse_existing(options)
    statuses = _probe(options, _connections(options, hosts, ssh))
    nodes = {}
    group_names = {}
    mirrors = set()
    left_out: dict[str, list[str]] = defaultdict(list)
    for status in statuses:
        unsuitable = [finding for finding in status.findings if finding.has(Trait.UNSUITABLE)]
        if unsuitable:
            left_out[unsuitable[0].summary].append(status.name)
        elif not status.facts:
            failure = status.failure
            cause = (failure.shared_cause or failure.cause) if failure else "it could not be probed"
            left_out[cause].append(status.name)
        else:
            nodes[status.name] = _connection_used(status) | discover.settings(status.facts)
            nodes[status.name] |= slurm.settings(status.name, status.facts)
            group_names[status.name] = discover.group_name(status.facts)
            mirrors |= discover.mirrors(status.facts)
    _tell_left_out(left_out)
    domains = imex.domains({s.name: s.facts for s in statuses if s.facts and s.name in nodes})
    for name, settings in domains.settings.items():
        nodes[name] |= settings
        if settings["imex.address"] == nodes[name].get("address", name):
            del nodes[name]["imex.address"]
    if nodes:
        note = f"As these nodes were found. One without a driver is given branch {STARTER_BRANCH}."
        warnings = [
            f"Name the mirror {url} under `repositories`, or `apply` replaces it with the vendor's."
            for url in sorted(mirrors)
        ]
        warnings += domains.notes
        advice = ["See what `apply` would do with `provisioner plan`.", *warnings]
        if left_out:
            advice.append("Add the others to it, or remove it and run this command again.")
        text = compose.inventory(nodes, [note, *warnings], group_names)
        new_inventory.write(options, text, "\n".join(advice))
    else:
        tell(f"{options.inventory} was not written.")
    return 1 if left_out else 0


def _tell_left_out(names_by_cause: dict[str, list[str]]) -> None:
    for cause, names in names_by_cause.items():
        verb = "was" if len(names) == 1 else "were"
        tell(f"{compress(names)} {verb} left out: {cause}".replace("\n", "\n  "))
    # A cure names settings, and there is no inventory yet to put them in.
    causes = "\n".join(names_by_cause)
    flags = [f"{setting} as {flag}" for setting, flag in _FLAGS.items() if setting in causes]
    if flags:
        tell(f"With --discover, give {', '.join(flags)}.")


def _connections(
    options: Options, hosts: tuple[str, ...], ssh: FlatSettings
) -> dict[str, FlatSettings]:
    """The settings that reach each host, by the name that it will have in the inventory."""
    connections: dict[str, FlatSettings] = {}
    for host in hosts:
        parts = _HOST.fullmatch(host)
        if not parts:
            refuse(options, Problem(0, "--discover", f"{host} is not [user@]host[:port]"))
        settings = dict(ssh)
        if parts["user"]:
            settings["ssh.user"] = parts["user"]
        if parts["port"]:
            settings["ssh.port"] = int(parts["port"])
        name = parts["name"]
        if name in connections:
            # Several machines can be behind one address, on different ports.
            settings["address"] = name
            name += f"-{parts['port']}"
        connections[name] = {setting: value for setting, value in settings.items() if value}
    return connections


def _probe(options: Options, connections: dict[str, FlatSettings]) -> list[Status]:
    """Survey the hosts through a temporary inventory."""
    # With these owners nothing is to be installed, so no repository is asked anything.
    only_looking = {"driver.owner": "external", "toolkit.owner": "none"}
    nodes = {name: settings | only_looking for name, settings in connections.items()}
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "hosts")
        draft.write_text(compose.inventory(nodes, []), encoding="utf-8")
        with surveyed(replace(options, inventories=(draft,)), is_discovering=True) as session:
            return session.statuses


def _connection_used(status: Status) -> FlatSettings:
    ssh = status.node.ssh.model_dump(exclude={"become_password"}, exclude_none=True)
    settings = {f"ssh.{name}": value for name, value in ssh.items()}
    if status.node.address != status.name:
        settings["address"] = status.node.address
    return settings
