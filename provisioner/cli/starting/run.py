"""init, import and mirror-list."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from provisioner.adopt import compose, discover, importers, mirrors
from provisioner.adopt.imported import Request, SourceError
from provisioner.catalog.gpus import STARTER_BRANCH
from provisioner.cli.loading import print_json, refuse, selection
from provisioner.cli.options import Options
from provisioner.cli.session import surveyed, tell
from provisioner.engine.playbooks import EXAMPLES
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.load import load
from provisioner.model.finding import Trait
from provisioner.report.text import printable

_EXAMPLES = {"mke": "mke-operator", "kubevirt": "kubevirt-dra", "openshift": "openshift-dra"}
_HOST = re.compile(r"(?:(?P<user>.+)@)?(?P<name>(?:\[[^][]*\]|[^:@])+)(?::(?P<port>\d+))?")


def _refuse_existing(options: Options) -> None:
    if options.inventory.exists() or options.inventory.is_symlink():
        refuse(
            options,
            Problem(0, "", "exists, and is never overwritten: choose another -i"),
            in_file=True,
        )


def _write(options: Options, text: str, then: str) -> None:
    try:
        with options.inventory.open("x", encoding="utf-8") as handle:
            handle.write(text)
    except OSError as error:
        refuse(options, Problem(0, "", f"cannot be written: {error.strerror}"), in_file=True)
    click.echo(printable(f"Wrote {options.inventory}. {then}"))


def start(options: Options, platform: str) -> int:
    _refuse_existing(options)
    text = (EXAMPLES / f"{_EXAMPLES.get(platform, platform)}.yaml").read_text()
    _write(options, text, "Put your own names in it, then run `provisioner validate`.")
    return 0


def from_nodes(options: Options, hosts: tuple[str, ...], ssh: compose.Flat) -> int:
    _refuse_existing(options)
    reach: dict[str, compose.Flat] = {}
    for host in hosts:
        if not (parts := _HOST.fullmatch(host)):
            refuse(options, Problem(0, "--discover", f"{host} is not [user@]host[:port]"))
        own = {**ssh, "ssh.user": parts["user"] or ssh["ssh.user"]}
        own |= {"ssh.port": int(parts["port"])} if parts["port"] else {}
        name = parts["name"] + f"-{parts['port']}" * (parts["name"] in reach)
        own |= {"address": parts["name"]} if name != parts["name"] else {}
        reach[name] = {setting: value for setting, value in own.items() if value}
    # For a driver that is only verified, nothing is asked of any repository.
    looking = {"driver.owner": "external", "toolkit.owner": "none"}
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "hosts")
        draft.write_text(
            compose.inventory({name: own | looking for name, own in reach.items()}, [])
        )
        with surveyed(replace(options, inventory=draft)) as session:
            statuses = session.statuses
    nodes, kinds, mirrors = {}, {}, set()
    for status in statuses:
        refused = next((f for f in status.findings if f.has(Trait.UNSUITABLE)), None)
        if status.facts and not refused:
            used = status.node.ssh.model_dump(exclude={"become_password"}, exclude_none=True)
            own = {f"ssh.{key}": value for key, value in used.items()}
            own |= {"address": status.node.address} if status.node.address != status.name else {}
            nodes[status.name] = own | discover.settings(status.facts)
            kinds[status.name] = discover.kind(status.facts)
            mirrors |= discover.mirrors(status.facts)
        else:
            cause = refused.summary if refused else status.failure and status.failure.cause
            tell(f"{status.name} was left out: {cause}")
    if nodes:
        note = f"As these nodes were found. One without a driver is given branch {STARTER_BRANCH}."
        then = "See what `apply` would do with `provisioner plan`."
        warnings = [
            f"Name the mirror {url} under `repositories`, or `apply` replaces it with the vendor's."
            for url in sorted(mirrors)
        ]
        text = compose.inventory(nodes, [note, *warnings], kinds)
        _write(options, text, "\n".join([then, *warnings]))
    return int(len(nodes) < len(statuses))


def from_files(options: Options, request: Request) -> int:
    _refuse_existing(options)
    try:
        found = importers.read(request)
    except SourceError as error:
        refuse(options, Problem(0, "", str(error)))
    for own in found.nodes.values():
        if "driver.version" not in own and "driver.owner" not in own:
            own["driver.version"] = STARTER_BRANCH
            found.notes.add(f"no driver was named, so driver.version is {STARTER_BRANCH}: check it")
        if not own["group"]:
            del own["group"]
    notes = [printable(note) for note in sorted(found.notes)]
    for note in notes:
        tell(note)
    origin = printable(f"Imported from {', '.join(map(str, request.sources))}.")
    text = compose.inventory(found.nodes, [origin, *notes])
    count = len(found.nodes)
    _write(options, text, f"It has {count} node{'s' * (count != 1)}.")
    try:
        load(options.inventory)
    except InventoryError as error:
        refuse(options, *error.problems, in_file=True)
    return 0


def mirror_list(options: Options) -> int:
    found = mirrors.needed(*selection(options, unmanaged=True))
    if options.as_json:
        print_json({"version": 1, **found})
    else:
        lists = ["\n  ".join([f"{kind}:", *items]) for kind, items in found.items() if items]
        click.echo("\n".join(lists))
    return 0
