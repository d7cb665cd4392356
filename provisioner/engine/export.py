"""Write a pass as a folder that plain ansible-playbook can run, without this package."""

import base64
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import tomlkit

import provisioner.remote
from provisioner.engine import playbooks, variables
from provisioner.inventory.model import ExecutionNode, Node
from provisioner.inventory.secrets import Known, Secret

_MARKER = ".provisioner-render"
_WRITTEN = ("roles", "action_plugins", "lib")


def check_folder(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise FileExistsError(f"{folder} holds files that `render` did not write: choose another")


def write(folder: Path, hosts: Mapping[Node, variables.Variables], roles: Iterable[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    copy_parts(folder)
    (folder / "ansible.cfg").write_text("[defaults]\ninventory = inventory.json\n")
    direct = {_portable(node): own for node, own in hosts.items()}
    (folder / "inventory.json").write_text(variables.inventory(direct, lookup))
    (folder / "playbook.yml").write_text(playbooks.one_pass(roles, exported=True))


def _portable(node: Node) -> Node:
    """Whoever runs the playbook reaches the node directly, and has a -K of their own."""
    is_typed = isinstance(node.ssh.become_password, Known)
    ssh = node.ssh.model_copy(update={"become_password": None} if is_typed else {})
    return node.model_copy(update={"execution_node": ExecutionNode(), "ssh": ssh})


def copy_parts(folder: Path) -> None:
    """All that a playbook of ours needs beside it."""
    for name in _WRITTEN:
        shutil.rmtree(folder / name, ignore_errors=True)
    for source, target in (
        (playbooks.ROLES, "roles"),
        (playbooks.PLAYBOOKS / "action_plugins", "action_plugins"),
        (playbooks.PLAYBOOKS / "lib", "lib"),
        (Path(provisioner.remote.__file__).parent, "lib/provisioner/remote"),
        (Path(tomlkit.__file__).parent, "lib/tomlkit"),
    ):
        shutil.copytree(source, folder / target, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "lib/provisioner/__init__.py").touch()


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
