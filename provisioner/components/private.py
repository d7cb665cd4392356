"""The settings that may hold secrets, in the groups in which plugins take them.

They never pass through a task's arguments or result, where a log or an event could keep them.
A plugin reads the group NAME from the variable `provisioner_NAME`, or works it out from here.
"""

from collections.abc import Iterable
from typing import Any

from provisioner.components.node import Node
from provisioner.components.site.repair import variable_groups


def settings(node: Node, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The named groups. A secret in them is still a `Secret`, which has not been read."""
    proxy, rhel = node.proxy, node.rhel
    groups: dict[str, dict[str, Any]] = {
        "network": {
            "proxy": proxy.url,
            "no_proxy": proxy.no_proxy,
            "username": proxy.username,
            "password": proxy.password,
            "ca": node.ca_file.content if node.ca_file else None,
        },
        "credentials": {
            "org": rhel.org,
            "activationkey": rhel.activation_key,
            "username": rhel.username,
            "password": rhel.password,
        },
        "signing_key": {"pem": node.secure_boot.signing.key},
        "mok": {"password": node.secure_boot.mok_password},
        **variable_groups(node.checks),
    }
    return {name: groups[name] for name in names}
