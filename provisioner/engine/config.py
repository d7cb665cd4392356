"""The ansible.cfg of a play. The user's own is never given to one."""

import os
from collections.abc import Collection
from pathlib import Path

from provisioner.components.site import role
from provisioner.engine import playbooks

_TEMPLATE = """\
[defaults]
{paths}
collections_scan_sys_path = {scans_sys_path}
vars_plugins_enabled =
no_target_syslog = {keeps_out_of_syslog}
timeout = 15
internal_poll_interval = 0.03
interpreter_python = auto_silent
deprecation_warnings = false
nocolor = true
nocows = true
[inventory]
enable_plugins = yaml
any_unparsed_is_failed = true
[ssh_connection]
ssh_args = -C -o ControlMaster=auto -o ControlPersist=120s
"""


def for_execution_node(roles: Collection[role.Role], has_secrets: bool) -> str:
    return _filled("", roles, has_secrets)


def for_here(folder: Path, roles: Collection[role.Role], has_secrets: bool) -> str:
    """A play with a site's roles also finds the collections and roles that the user installed."""
    collections, role_folders = [str(playbooks.COLLECTIONS)], []
    for inventory_folder in {each.inventory_folder for each in roles}:
        collections += role.collection_paths(inventory_folder)
        role_folders += role.role_paths(inventory_folder)
    paths = {
        "collections_path": os.pathsep.join(collections),
        "roles_path": os.pathsep.join(role_folders),
        "home": f"{folder}/home",
        "local_tmp": f"{folder}/tmp",
    }
    lines = [f"{name} = {value}" for name, value in paths.items() if value]
    return _filled("\n".join(lines), roles, has_secrets)


def _filled(paths: str, roles: Collection[role.Role], has_secrets: bool) -> str:
    # A module logs its arguments on the node, and a role's task can turn our `no_log` off.
    return _TEMPLATE.format(
        paths=paths, scans_sys_path=bool(roles), keeps_out_of_syslog=bool(roles) and has_secrets
    )
