"""DCGM's packages, and which of them a driver and its GPUs need."""

import re
from collections.abc import Iterable

from provisioner.catalog import gpus
from provisioner.remote.dcgm_names import OTHER_PACKAGES, PACKAGE_PREFIX

VERSION_3 = "datacenter-gpu-manager"  # conflicts with CORE, and has no CUDA variants
CORE = "datacenter-gpu-manager-4-core"
PROPRIETARY = "datacenter-gpu-manager-4-proprietary"  # has the profiling metrics up to Ampere
ALL_VARIANTS = "datacenter-gpu-manager-4-cuda-all"
EXPORTER = "datacenter-gpu-manager-exporter"
VARIANT = re.compile(r"datacenter-gpu-manager-4-(cuda\d+)")
# These must all have one version. From 4.7 on, CORE depends on OTHER_PACKAGES and on modules.
PARTS = re.compile("|".join([f"{PACKAGE_PREFIX}-4-.+", *OTHER_PACKAGES]))
ANY = re.compile(f"{PARTS.pattern}|{EXPORTER}")
GLOBS = (f"{PACKAGE_PREFIX}-*", *OTHER_PACKAGES)  # dnf lists only these

# The first driver branch of each major release of CUDA, the newest first.
_FIRST_BRANCH = {13: 580, 12: 525, 11: 0}
_LAST_CUDA_BEFORE_TURING = 12


def variant(cuda_major: int) -> str:
    return f"datacenter-gpu-manager-4-cuda{cuda_major}"


def variants(branch: int, devices: Iterable[int]) -> list[str]:
    """The packages with the diagnostics' programs, for this driver and these PCI device ids."""
    last_branches = (gpus.architecture(device).last_branch for device in devices)
    return _variants(branch, any(last <= _FIRST_BRANCH[13] for last in last_branches))


def _variants(branch: int, has_gpu_before_turing: bool) -> list[str]:
    cuda = next(major for major, first in _FIRST_BRANCH.items() if branch >= first)
    majors = {cuda}
    # CUDA 13 cannot run on GPUs before Turing, so DCGM tests them with its CUDA 12 programs. It
    # still needs the driver's own variant beside those.
    if has_gpu_before_turing:
        majors.add(min(cuda, _LAST_CUDA_BEFORE_TURING))
    return [variant(major) for major in sorted(majors)]


def may_be_needed(branch: int | None, with_exporter: bool) -> list[str]:
    """For a mirror, which must serve any GPU. With no branch, it must serve any driver too."""
    branches = [branch] if branch else _FIRST_BRANCH.values()
    names = {name for each in branches for name in _variants(each, has_gpu_before_turing=True)}
    names |= {CORE, PROPRIETARY}
    if with_exporter:
        names.add(EXPORTER)
    return sorted(names)
