"""Write a pass as a folder that plain ansible-playbook can run, without this package."""

import base64
import shlex
import shutil
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import tomlkit

from provisioner.components.connection.settings import ExecutionNode
from provisioner.components.node import Node
from provisioner.engine import playbooks, site_roles, variables
from provisioner.model.fix import Fix
from provisioner.model.secrets import Known, Secret
from provisioner.remote import bundle

_MARKER = ".provisioner-render"
# Ansible looks here, beside the playbook, before it looks anywhere else.
_COLLECTION = "collections/ansible_collections/provisioner/gpu"


def check_folder(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise FileExistsError(f"{folder} holds files that `render` did not write: choose another")


def write(folder: Path, fixes: Mapping[Node, Sequence[Fix]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    copy_parts(folder)
    (folder / "ansible.cfg").write_text("[defaults]\ninventory = inventory.json\n")
    site_roles.copy(site_roles.named_by(chain(*fixes.values())), folder)
    direct = {
        _portable(node): variables.for_fixes(node, site_roles.pointing_at_copies(own))
        for node, own in fixes.items()
    }
    (folder / "inventory.json").write_text(variables.inventory(direct, lookup))
    (folder / "playbook.yml").write_text(playbooks.for_export(chain(*fixes.values())))


def _portable(node: Node) -> Node:
    """Whoever runs the playbook reaches the node directly, and has a -K of their own."""
    is_typed = isinstance(node.ssh.become_password, Known)
    ssh = node.ssh.model_copy(update={"become_password": None} if is_typed else {})
    return node.model_copy(update={"execution_node": ExecutionNode(), "ssh": ssh})


def copy_parts(folder: Path) -> None:
    """All that a rendered playbook needs beside it: the collection, and what its plugins import."""
    target = folder / _COLLECTION
    shutil.rmtree(target, ignore_errors=True)
    folders = [playbooks.COLLECTION / name for name in ("meta", "plugins", "roles")]
    for source in (*folders, Path(tomlkit.__file__).parent):
        shutil.copytree(source, target / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in bundle.files():
        copy = target / "provisioner" / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(bundle.PACKAGE / path, copy)
    (target / "provisioner/__init__.py").touch()


def lookup(secret: Secret) -> object:
    """An expression that reads the secret when the playbook runs."""
    if secret.vault:
        return {"__ansible_vault": secret.vault}
    if secret.env:
        return f"{{{{ lookup('ansible.builtin.env', '{secret.env}') }}}}"
    command = f"cd {shlex.quote(secret.folder)} && {shlex.join(secret.command or ())}"
    plugin, term = ("file", secret.file) if secret.file else ("pipe", command)
    # Encoded, so that no character of a path or an argument can end the expression.
    encoded = base64.b64encode(term.encode()).decode()
    return f"{{{{ lookup('ansible.builtin.{plugin}', '{encoded}' | b64decode) }}}}"
