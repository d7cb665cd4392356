"""Kernel modules that came neither with the kernel nor with NVIDIA's driver."""

import glob
import os
import re
from typing import Dict, List, Set, Type

from provisioner.packaging.node.base import Manager
from provisioner.packaging.node.kernel_names import KERNEL
from provisioner.remote.shell import Reply, read

_MODULE = re.compile(r"(?:.*/)?([^/]+)\.ko(?:\.(?:gz|xz|zst))?")
_DRIVER = re.compile(r"nvidia(_current|_tesla(_\d+)?)?(_open)?(_uvm|_drm|_modeset|_peermem)?")
# Fabric Manager needs it for NVLink 5, from whoever it comes.
_ANY_WILL_DO = {"ib_umad"}
_KERNELS_OWN = re.compile(
    r"linux-(image|modules)(-unsigned|-extra)?-\d.*"
    rf"|({KERNEL}|kernel-rt)(-core|-modules(-[a-z]+)*)?(-\d.*)?"
    # Red Hat keeps its own kmods loadable on every kernel of a minor release.
    r"|kmod-(kvdo|redhat-.+)"
)


def collect(manager: Type[Manager]) -> Reply:
    """For each installed kernel: its third parties' modules, and the notable ones that it lacks."""
    releases = [path.split("vmlinuz-", 1)[1] for path in sorted(glob.glob("/boot/vmlinuz-*"))]
    files = {release: _files(release) for release in releases if "-rescue-" not in release}
    added = {release: _added(release, files[release]) for release in files}
    paths = [path for found in added.values() for path in found]
    owners = manager.module_owners(paths) if paths else {}
    third_party = {release: _describe(added[release], owners) for release in files}
    third_party_names = {module["name"] for found in third_party.values() for module in found}
    result = {}
    for release in files:
        # The kernel's own module of the same name does not take the place of a vendor's. DKMS,
        # though, installs none that it finds to be no newer.
        built = glob.glob(f"/var/lib/dkms/*/[0-9]*/{release}/*/module/*.ko*")
        present = set(map(_name, files[release] | _built_in(release)))
        lacks = (
            third_party_names - set(map(_name, added[release])) - (set(map(_name, built)) & present)
        )
        result[release] = {
            "third_party": third_party[release],
            "lacks": sorted((lacks - _ANY_WILL_DO) | (_ANY_WILL_DO - present)),
        }
    return result


def _name(path: str) -> str:
    found = _MODULE.fullmatch(path)
    return found.group(1).replace("-", "_") if found else ""


def _listed(release: str, index: str) -> Set[str]:
    lines = (read(f"/lib/modules/{release}/{index}") or "").splitlines()
    return {line.partition(":")[0] for line in lines}


def _built_in(release: str) -> Set[str]:
    return _listed(release, "modules.builtin")


def _files(release: str) -> Set[str]:
    """Relative to the kernel's folder. A module that a script loads by path is in no index."""
    root, found = f"/lib/modules/{release}", _listed(release, "modules.dep")
    for folder, folders, names in os.walk(root):
        if folder == root:
            folders[:] = [name for name in folders if name not in ("kernel", "build", "source")]
        found.update(os.path.relpath(f"{folder}/{name}", root) for name in names if _name(name))
    return found


def _added(release: str, files: Set[str]) -> List[str]:
    """Those that the kernel's own build did not make."""
    own = _listed(release, "modules.order")
    return [
        f"/lib/modules/{release}/{path}"
        for path in sorted(files)
        if path.rpartition(".ko")[0] + ".ko" not in own and not _DRIVER.fullmatch(_name(path))
    ]


def _describe(paths: List[str], owners: Dict[str, str]) -> List[Reply]:
    built = {
        _name(path): path.split("/")[4:6]
        for path in glob.glob("/var/lib/dkms/*/[0-9]*/*/*/module/*.ko*")
    }
    found = []
    for path in paths:
        package = owners.get(path, "")
        if _KERNELS_OWN.fullmatch(package) or not os.path.exists(path):
            continue
        source = [] if package else built.get(_name(path), [])
        config = read("/var/lib/dkms/{}/source/dkms.conf".format("/".join(source))) or ""
        found.append(
            {
                "name": _name(path),
                "path": path,
                "package": package,
                "dkms": "/".join(source),
                "rebuilds": bool(re.search(r"(?mi)^\s*AUTOINSTALL=[\"']?y", config)),
            }
        )
    return found
