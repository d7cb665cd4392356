"""Runs `ansible-inventory --list` with an answer of our own, and tells kinds of sources apart.

As a script, it prints the hosts. The usual answer has every variable, passwords included, and lacks
the order of a host's groups. The first argument names the variables to report, and the others are
ansible-inventory's.

As a module, it lends its public helpers to failures.py and to `import`. They are here because the
script needs them too: it is run by its path, so it imports nothing of provisioner.

It relies on these internals of Ansible, which a new release may change:
- `InventoryCLI`: `cli_executor`, the overridden `json_inventory` and `dump`, `inventory` and `vm`
- `verify_file` of the INI plugin, which the script replaces
- `ansible.inventory.helpers.sort_groups`
"""

import json
import os
import re
import sys
from typing import Any


def groups_of(host: Any) -> list[str]:
    """Return the names of the host's groups in Ansible's precedence, where a later group wins."""
    from ansible.inventory.helpers import sort_groups

    names = [str(group.name) for group in sort_groups(host.get_groups())]
    return [name for name in names if name not in ("all", "ungrouped")]


def first_bytes(path: str) -> bytes:
    """Return the start of the file, or nothing if it is no file that can be read."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as handle:
        return handle.read(65536)


def is_program(path: str) -> bool:
    return first_bytes(path).startswith((b"#!", b"\x7fELF"))


def is_plugin_file(path: str) -> bool:
    return re.search(rb"(?m)^plugin *:", first_bytes(path)) is not None


def _keep_programs_from_the_ini_parser() -> None:
    """Make the INI plugin refuse scripts. It would take the words of a failed one for hosts."""
    from ansible.plugins.inventory.ini import InventoryModule

    accepts = InventoryModule.verify_file
    InventoryModule.verify_file = lambda self, path: accepts(self, path) and not is_program(path)


def _plain(value: Any) -> Any:
    """Return text or a number as it is, and an empty mapping for the rest, such as !vault."""
    return value if isinstance(value, str | int | float) else {}


def main(wanted: list[str], arguments: list[str]) -> None:
    from ansible.cli.inventory import InventoryCLI

    class Listing(InventoryCLI):  # type: ignore[misc]
        dump = staticmethod(json.dumps)

        def json_inventory(self, top: Any) -> dict[str, Any]:
            hosts = {}
            # For a source without hosts, Ansible would blame the limit.
            has_hosts = bool(self.inventory.hosts)
            for host in self.inventory.get_hosts(top.name) if has_hosts else ():
                variables = self.vm.get_vars(host=host, include_hostvars=False, stage="all")
                given = [name for name in wanted if variables.get(name) is not None]
                hosts[host.name] = {
                    "groups": groups_of(host),
                    "variables": {name: _plain(variables[name]) for name in given},
                }
            return {"hosts": hosts, "groups": list(self.inventory.groups), "has_hosts": has_hosts}

    _keep_programs_from_the_ini_parser()
    # In what it displays, ansible-core 2.22 masks the values of encrypted files, such as a user.
    # With --output, it writes the answer as it is, and /dev/stdout keeps that off the disk.
    Listing.cli_executor(["ansible-inventory", "--list", "--output=/dev/stdout", *arguments])


if __name__ == "__main__":
    main(sys.argv[1].split(","), sys.argv[2:])
