"""The node's package manager, behind one interface."""

import os
import re
import tempfile
from contextlib import contextmanager
from typing import Any, Dict, Iterator, Type

from ..network import Network
from ..shell import read
from .apt import Apt
from .base import Manager
from .dnf import Dnf


def kind() -> Type[Manager]:
    is_redhat = re.search(r"(?m)^ID(_LIKE)?=.*\brhel\b", read("/etc/os-release") or "")
    return Dnf if is_redhat else Apt


@contextmanager
def session(network: Dict[str, Any]) -> Iterator[Manager]:
    with tempfile.TemporaryDirectory(prefix="provisioner-", dir="/var/tmp") as folder:
        # apt downloads and verifies as an unprivileged user.
        os.chmod(folder, 0o755)
        yield kind()(folder, Network(network))
