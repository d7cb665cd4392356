"""The extras' libraries as the loader finds them, and which of their packages we added."""

import glob
import os
import re
from typing import Dict, List, Optional, Sequence

from provisioner.components.driver.probe.libraries import version_of
from provisioner.remote import journal
from provisioner.remote.shell import Reply, must, read

# Unlike `installed_for`, this names packages in a way that lasts through a change of branch, and it
# outlasts them until no CDI spec names their libraries.
RECORD = "driver_extras"
LIBRARIES = {
    "graphics": ("libEGL_nvidia.so.0", "libGLX_nvidia.so.0"),
    "video": ("libnvcuvid.so.1", "libnvidia-encode.so.1"),
}


def collect(extras: Sequence[str] = ()) -> Reply:
    """With no `extras`, and none of ours on the node, no program is run."""
    added = recorded()
    files = library_files(sorted({*extras, *added}))
    return {
        "versions": {name: path and version_of(path) for name, path in files.items()},
        "added": added,
        "outdated_specs": outdated_specs(files),
    }


def recorded() -> Dict[str, List[str]]:
    added: Dict[str, List[str]] = journal.load().get(RECORD, {}).get("added", {})
    return added


def library_files(extras: Sequence[str]) -> Dict[str, Optional[str]]:
    """The real file behind each of their libraries' names."""
    cache = must(["ldconfig", "-p"]) if extras else ""
    files = {}
    for name in (name for extra in extras for name in LIBRARIES.get(extra, ())):
        paths = re.findall(rf"{re.escape(name)} \([^)]*64[^)]*\) => (.+)", cache)
        files[name] = next((os.path.realpath(p) for p in paths if os.path.isfile(p)), None)
    return files


def outdated_specs(files: Dict[str, Optional[str]]) -> List[str]:
    """The toolkit's CDI specs that name one of these libraries that is gone, or lack one."""
    found = []
    for spec in sorted(glob.glob("/etc/cdi/nvidia.*") + glob.glob("/var/run/cdi/nvidia.*")):
        text = (read(spec) or "") if files and os.path.isfile(spec) else ""
        is_for_gpus = "nvidia.com/gpu" in text
        if is_for_gpus and any((_stem(name) in text) != bool(path) for name, path in files.items()):
            found.append(spec)
    return found


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


SECTIONS = {"driver_extras": collect}
