"""The node's package manager, behind one interface."""

import os
import re
import tempfile
from contextlib import contextmanager
from typing import Any, Dict, Iterator, Type

from provisioner.packaging.node.base import Manager
from provisioner.remote import gpu_users
from provisioner.remote.network import Network
from provisioner.remote.shell import read


def package_manager() -> Type[Manager]:
    """The class for this node. Its class methods need no session."""
    # A node compiles what it imports in every call, so it imports only its own manager.
    if re.search(r"(?m)^ID(_LIKE)?=.*\b(rhel|fedora|ol)\b", read("/etc/os-release") or ""):
        from provisioner.packaging.node.dnf import Dnf

        return Dnf
    from provisioner.packaging.node.apt import Apt

    return Apt


@contextmanager
def session(network: Dict[str, Any], only_if_idle: bool = False) -> Iterator[Manager]:
    """A manager with a temporary folder of its own, and the inventory's proxy.

    With `only_if_idle`, it changes no package while a job has a GPU.
    """
    with tempfile.TemporaryDirectory(prefix="provisioner-", dir="/var/tmp") as folder:
        # apt downloads and verifies as an unprivileged user.
        os.chmod(folder, 0o755)
        manager = package_manager()(folder, Network(network))
        if only_if_idle:
            with gpu_users.idle_test(folder) as command:
                manager.guard_changes(command)
                yield manager
        else:
            yield manager
