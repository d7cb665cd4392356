"""Which package of one driver does the job of which package of another.

The same job goes by many names. `libnvidia-gl-580-server`, `libnvidia-gl-595` and `libnvidia-gl`
differ only in branch and series, and so have one purpose, `libnvidia-gl`.
"""

import re
from collections.abc import Mapping

from provisioner.packaging import catalog as packages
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


def purpose(name: str) -> str:
    """A package's name without branch, series and flavour. A foreign architecture stays."""
    bare, colon, architecture = _NOT_THE_PURPOSE.sub("", name).partition(":")
    return _RENAMED.get(bare, bare) + colon + architecture


def named_branch(name: str) -> int | None:
    found = _BRANCH.search(name)
    return int(found[1]) if found else None


def is_essential(name: str) -> bool:
    """Whether every driver has this job done, so that the package needs no successor of its own."""
    return packages.is_module(name) or bool(_ESSENTIAL.fullmatch(purpose(name)))


def is_used_directly(name: str) -> bool:
    """Whether users' own programs need it, whichever other package happens to depend on it."""
    return bool(_USED_DIRECTLY.fullmatch(purpose(name)))


def is_dkms_metapackage(name: str) -> bool:
    """Ubuntu's two empty packages that insist on DKMS, unless a module metapackage is there."""
    return purpose(name) in ("nvidia-driver", "nvidia-headless")


def leads_to(name: str, depends: str) -> int | None:
    """The later branch that a transitional package installs in place of its own."""
    own = named_branch(name)
    for needed in re.findall(r"(?:^|[,|] )([^\s,]+)", depends) if own else ():
        other = named_branch(needed)
        if other and other != own and purpose(needed) == purpose(name).partition(":")[0]:
            return other
    return None


def transitional(installed: Mapping[str, str]) -> set[str]:
    """Installed packages that are only the empty name of a retired branch.

    Such a package has its successor's version, or its successor beside it. Two real branches
    exclude each other.
    """
    numbered = {
        name: number
        for name, version in installed.items()
        if packages.in_lockstep(name, version) and not packages.PREBUILT.fullmatch(name)
        if (number := named_branch(name))
    }
    newest = {purpose(name): numbered[name] for name in sorted(numbered, key=numbered.__getitem__)}
    return {
        name
        for name, number in numbered.items()
        if number < newest[purpose(name)] or number != branch(upstream(installed[name]))
    }


def real(installed: Mapping[str, str]) -> dict[str, str]:
    """The installed packages, without the transitional ones."""
    empty = transitional(installed)
    return {name: version for name, version in installed.items() if name not in empty}
