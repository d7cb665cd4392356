"""The playbooks and roles that ship with the package."""

from collections.abc import Iterable
from pathlib import Path

import jinja2

_PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package in a wheel, and beside it in a checkout.
_ROOT = _PACKAGE if (_PACKAGE / "roles").is_dir() else _PACKAGE.parent
ROLES, PLAYBOOKS, EXAMPLES = _ROOT / "roles", _ROOT / "playbooks", _ROOT / "inventories"

# With its own delimiters, a template passes Ansible's expressions through.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PLAYBOOKS / "templates"),
    block_start_string="[%",
    block_end_string="%]",
    variable_start_string="[[",
    variable_end_string="]]",
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


def query() -> str:
    return (PLAYBOOKS / "query.yml").read_text()


def one_pass(roles: Iterable[str], *, lock: bool = False, exported: bool = False) -> str:
    """Only role names enter the text. Everything from a user or a node goes in as a variable."""
    template = _TEMPLATES.get_template("pass.yml.j2")
    return template.render(roles=list(roles), lock=lock, exported=exported)
