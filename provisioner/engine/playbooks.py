"""Where the collection is, and the playbooks that the command renders from its templates."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

import jinja2

from provisioner.components.order import FIXES
from provisioner.components.site.fixes import RunRole
from provisioner.engine.calls import BeginPass, Call, Probe
from provisioner.model.fix import Fix

_PACKAGE = Path(__file__).resolve().parents[1]
_IS_CHECKOUT = (_PACKAGE.parent / ".config/collections").is_dir()
# A wheel puts `ansible_collections` beside this package. A checkout has one made of links.
COLLECTIONS = _PACKAGE.parent / ".config/collections" if _IS_CHECKOUT else _PACKAGE.parent
COLLECTION = COLLECTIONS / "ansible_collections/provisioner/gpu"
EXAMPLES = (_PACKAGE.parent if _IS_CHECKOUT else _PACKAGE) / "inventories"

# With its own delimiters, a template passes Ansible's expressions through.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(COLLECTION / "playbooks/templates"),
    block_start_string="[%",
    block_end_string="%]",
    variable_start_string="[[",
    variable_end_string="]]",
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


# Only the names of plugins, roles and arguments enter a playbook's text. Everything that comes from
# a user or a node goes in as a variable.


def for_calls(calls: Sequence[Call]) -> str:
    """A task for each kind among `calls`, with as much time as the slowest of that kind needs."""
    seconds: dict[type[Call], int] = {}
    for call in calls:
        seconds[type(call)] = max(call.seconds, seconds.get(type(call), 0))
    tasks = [_task(kind, limit) for kind, limit in seconds.items()]
    return _TEMPLATES.get_template("calls.yml.j2").render(tasks=tasks)


def for_pass(fixes: Iterable[Fix]) -> str:
    kinds = _kinds(fixes)
    return _TEMPLATES.get_template("pass.yml.j2").render(
        strategy=_strategy(kinds),
        begin=_task(BeginPass, 120),
        fixes=kinds,
        probe=_task(Probe, Probe({}).seconds),
    )


def for_export(fixes: Iterable[Fix]) -> str:
    kinds = _kinds(fixes)
    return _TEMPLATES.get_template("export.yml.j2").render(strategy=_strategy(kinds), fixes=kinds)


def _strategy(kinds: list[type[Fix]]) -> str:
    """Ordinary roles use `pause` and `run_once`, which need the nodes to keep in step."""
    return "linear" if RunRole in kinds else "free"


def _kinds(fixes: Iterable[Fix]) -> list[type[Fix]]:
    present = {type(fix) for fix in fixes}
    return [kind for kind in FIXES if kind in present]


def _task(kind: type[Call], seconds: int) -> dict[str, object]:
    arguments = [field.name for field in fields(kind)]
    return {"name": kind.title, "plugin": kind.plugin, "arguments": arguments, "seconds": seconds}
