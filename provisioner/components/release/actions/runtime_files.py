"""Why a container runtime's file that we created has to outlast a purge."""

import glob
import os
import re
from typing import List, Optional

from provisioner.remote import created_files, filesystem
from provisioner.remote.boot_files import active_lines
from provisioner.remote.shell import read_bytes

AFTERWARDS = (
    "when the container runtime next restarts or reloads, and at the next boot: it lacks the "
    "nvidia handler, so GPU containers that need that do not start. `nvidia-ctk runtime "
    "configure` makes another"
)
# The other files that the same runtime may read.
_NEIGHBOURS = {
    "/etc/containerd/": ("/etc/containerd/*.toml", "/etc/containerd/*/*.toml"),
    "/etc/crio/": ("/etc/crio/crio.conf", "/etc/crio/crio.conf.d/*"),
    "/etc/docker/": ("/etc/systemd/system/docker.service.d/*.conf", "/etc/default/docker"),
}
_USES_THE_HANDLER = (
    r"""default[_-]runtime(_name)?[\s="']+nvidia(?![\w-])|runtimes\W+nvidia(?![\w-])"""
)


def why_it_stays(path: str, digests: List[str]) -> Optional[str]:
    root = filesystem.ROOT
    if os.path.islink(root + path):
        return "someone has put a link in its place"
    if created_files.digest(read_bytes(root + path) or b"") not in digests:
        return "we created it, but someone else has changed it since"
    if path.startswith("/etc/k0s/"):
        return "k0s restarts containerd when it goes: delete it once the node is drained"
    # A runtime does not start if its default handler, or a file that it imports by name, is gone.
    relying = re.compile(f"{_USES_THE_HANDLER}|[/\"']{re.escape(os.path.basename(path))}[\"']")
    for neighbour in _neighbours(path):
        if neighbour != root + path and any(map(relying.search, active_lines(neighbour))):
            return f"{neighbour} relies on it"
    return None


def _neighbours(path: str) -> List[str]:
    patterns = [glob.escape(os.path.dirname(path)) + "/*.toml"]
    for folder, others in _NEIGHBOURS.items():
        if path.startswith(folder):
            patterns += others
    return sorted({found for each in patterns for found in glob.glob(filesystem.ROOT + each)})
