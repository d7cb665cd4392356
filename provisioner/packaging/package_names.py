"""Which package of one driver does the job of which package of another.

The same job goes by many names. `libnvidia-gl-580-server`, `libnvidia-gl-595` and `libnvidia-gl`
differ only in branch and series, and so have one purpose, `libnvidia-gl`.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from provisioner.packaging import catalog
from provisioner.packaging.versions import branch, upstream

_BRANCH = re.compile(r"-(\d{3})(?=-|:|$)")
_NOT_THE_PURPOSE = re.compile(r"-(\d{3}(\.\d+)*|server|open|tesla)(?=-|:|$)")
# NVIDIA's renames that changed more than the branch in a name.
_RENAMED = {
    "nvidia": "cuda-drivers",  # nvidia-open, whose proprietary twin is cuda-drivers
    "nvidia-fabric-manager": "nvidia-fabricmanager",
    "nvidia-fabric-manager-devel": "nvidia-fabricmanager-devel",
    "nvidia-driver-NVML": "libnvidia-ml",
    "nvidia-driver-NvFBCOpenGL": "libnvidia-fbc",
}
# Every recipe brings these jobs with it, under the names that its repository has for them.
_ESSENTIAL = re.compile(
    r"libnvidia-(compute|ml1?)|libcuda1|nvidia-(smi|utils|compute-utils|driver-cuda|persistenced)"
    r"|nvidia-(headless-no-dkms|kernel(-source|-support|-common)?|kmod-(common|source|headers))"
    r"|nvidia-firmware|firmware-nvidia-gsp"
)
_USED_DIRECTLY = re.compile(
    r"(libnvidia-(gl|decode|encode|fbc1|nscq)|nvidia-imex|xserver-xorg-video-nvidia)(:.+)?"
)


def without_versions(items: Iterable[str]) -> set[str]:
    """The names in a list of `NAME` and `NAME=VERSION`."""
    return {item.partition("=")[0] for item in items}


@lru_cache(4096)
def purpose(name: str) -> str:
    """A package's name without branch, series and flavour. A foreign architecture stays."""
    bare, colon, architecture = _NOT_THE_PURPOSE.sub("", name).partition(":")
    return _RENAMED.get(bare, bare) + colon + architecture


def named_branch(name: str) -> int | None:
    """580 for `libnvidia-gl-580-server`."""
    found = _BRANCH.search(name)
    return int(found[1]) if found else None


def is_essential(name: str) -> bool:
    """Whether every driver has this job done, so that the package needs no successor of its own."""
    return catalog.is_module(name) or bool(_ESSENTIAL.fullmatch(purpose(name)))


def is_used_directly(name: str) -> bool:
    """Whether users' own programs need it, whichever other package happens to depend on it."""
    return bool(_USED_DIRECTLY.fullmatch(purpose(name)))


def is_dkms_metapackage(name: str) -> bool:
    """Ubuntu's two empty packages that insist on DKMS, unless a module metapackage is there."""
    return purpose(name) in ("nvidia-driver", "nvidia-headless")


def leads_to(name: str, depends: str) -> int | None:
    """The later branch that a transitional package installs in place of its own."""
    own = named_branch(name)
    if not own:
        return None
    for needed in re.findall(r"(?:^|[,|] )([^\s,]+)", depends):
        other = named_branch(needed)
        if other and other != own and purpose(needed) == purpose(name).partition(":")[0]:
            return other
    return None


def transitional(installed: Mapping[str, str]) -> set[str]:
    """Installed packages that are only the empty name of a retired branch.

    Such a package has its successor's version, or its successor beside it. Two real branches
    exclude each other.
    """
    return set(_transitional(tuple(installed.items())))


# Across a fleet, most nodes have the same packages.
@lru_cache(256)
def _transitional(installed: tuple[tuple[str, str], ...]) -> frozenset[str]:
    versions = dict(installed)
    numbered: dict[str, int] = {}
    newest: dict[str, int] = {}  # the latest branch that is installed for each purpose
    for name, version in installed:
        number = named_branch(name)
        if number and catalog.in_lockstep(name, version) and not catalog.PREBUILT.fullmatch(name):
            numbered[name] = number
            newest[purpose(name)] = max(number, newest.get(purpose(name), 0))
    return frozenset(
        name
        for name, number in numbered.items()
        if number < newest[purpose(name)] or number != branch(upstream(versions[name]))
    )


def without_transitional(installed: Mapping[str, str]) -> dict[str, str]:
    empty = transitional(installed)
    return {name: version for name, version in installed.items() if name not in empty}
