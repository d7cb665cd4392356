"""`ansible-inventory --list`, with an answer of our own.

The usual answer has every variable, passwords included, and lacks the order of a host's groups.
This file is run by its path, so it imports nothing of provisioner. Its first argument names the
variables to report, and the others are ansible-inventory's.
"""

import json
import os
import sys
from typing import Any


def groups_of(host: Any) -> list[str]:
    """In Ansible's precedence, where a later group wins."""
    from ansible.inventory.helpers import sort_groups

    names = [str(group.name) for group in sort_groups(host.get_groups())]
    return [name for name in names if name not in ("all", "ungrouped")]


def beginning(path: str) -> bytes:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as handle:
        return handle.read(65536)


def is_program(path: str) -> bool:
    return beginning(path).startswith((b"#!", b"\x7fELF"))


def _keep_programs_from_the_ini_parser() -> None:
    """Ansible offers it a script that has failed, and it takes the script's words for hosts."""
    from ansible.plugins.inventory.ini import InventoryModule

    accepts = InventoryModule.verify_file
    InventoryModule.verify_file = lambda self, path: accepts(self, path) and not is_program(path)


def _plain(value: Any) -> Any:
    """An empty mapping stands for what is no text or number, such as a !vault value."""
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
    Listing.cli_executor(["ansible-inventory", "--list", "--output=/dev/stdout", *arguments])


if __name__ == "__main__":
    main(sys.argv[1].split(","), sys.argv[2:])
