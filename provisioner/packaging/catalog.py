"""Package names: which ones make a driver, and which ones belong to the GPU stack."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from provisioner.packaging.node.kernel_names import KERNEL
from provisioner.packaging.node.kernel_names import kernel_release as kernel_release
from provisioner.packaging.versions import kernel_order, upstream

Flavor = Literal["open", "proprietary"]
Origin = Literal["distro", "nvidia"]

TOOLKIT = (
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
)
# Upgrading one of these restarts a service that workloads depend on.
WORKLOAD_SERVICES = re.compile(r"containerd.*|runc|docker.*|moby.*|cri-o.*|kubelet|slurm.*")

# Saved facts find their answers by this very text, so further names go into MORE_NAMES.
DRIVER_NAMES = (
    r"(?!nvidia-cud)(nvidia-.+|libnvidia-.+|libcuda(debugger)?1|libnvcuvid1|libnvoptix1|nvlsm"
    r"|libnvsdm.*|cuda-drivers.*|firmware-nvidia-gsp.*|xserver-xorg-video-nvidia.*"
    r"|kmod-nvidia-.+|lib(glx|egl|gl1|gles)-nvidia.*|linux-(modules|objects|signatures)-nvidia-.+)"
)
MORE_NAMES = r"xorg-x11-nvidia.*|libxnvctrl(0|-dev)|nvidia-cuda-mps"
_NVIDIA = re.compile(f"{DRIVER_NAMES}|{MORE_NAMES}")
PREBUILT = re.compile(r"linux-modules-nvidia-\d{3}-.+|kmod-nvidia(-open)?-\d{3}\..+")
_DKMS = re.compile(
    r"nvidia-dkms(-\d{3})?(-server)?(-open)?|nvidia(-open)?-kernel(-open)?-dkms"
    r"|kmod-nvidia-(open|latest)-dkms"
)
LIBRARIES = re.compile(r"libnvidia-(ml1|compute[^:]*)|nvidia-driver-cuda")
FABRIC_MANAGER = re.compile(r"nvidia-fabric-?manager(-\d{3})?")
NVLINK5 = ("nvlsm", "infiniband-diags")
VERSIONLOCK = "python3-dnf-plugin-versionlock"
PINNING = re.compile(r"nvidia-driver-pinning-.+")
_FITS_ANY_DRIVER = re.compile(
    r"nvidia-(persistenced|modprobe|settings|xconfig|firmware-.+|driver-pinning-.+)"
    r"|libxnvctrl.*|nvidia-libXNVCtrl.*"
)
_HELPERS = re.compile(
    r"linux-(modules|objects)-nvidia-\d{3}-.+|linux-signatures-nvidia-.+|libnvidia-egl-.+"
    r"|nvidia-(kernel-common|support|installer-cleanup|prime)"
)
_KERNEL_PARTS = re.compile(rf"{KERNEL}-(headers|devel-matched|tools(-libs)?|modules-extra-common)")
_OWN_KERNEL = re.compile(r"\.(el\d+uek|amzn\d+)\.")
_KERNEL_META = re.compile(r"linux-image-(?!\d|unsigned-|uc-|extra-)(.+)")


def is_dkms(name: str) -> bool:
    return bool(_DKMS.fullmatch(name))


def is_module(name: str) -> bool:
    """Whether a package brings the driver's kernel module, built or as source for DKMS."""
    return is_dkms(name) or bool(PREBUILT.fullmatch(name))


def is_nvidias(name: str) -> bool:
    """A package of a foreign architecture, such as `libcuda1:i386`, counts like its twin."""
    return bool(_NVIDIA.fullmatch(name.partition(":")[0]))


def fits_any_driver(name: str) -> bool:
    """Whether a package is numbered like the driver, but works beside another version of it."""
    return bool(_FITS_ANY_DRIVER.fullmatch(name.partition(":")[0]))


def in_lockstep(name: str, version: str) -> bool:
    """Whether a package must have exactly the driver's version."""
    numbered = re.fullmatch(r"\d{3}(\.\d+)+", upstream(version))
    return bool(numbered and is_nvidias(name) and not fits_any_driver(name))


def followers(installed: Mapping[str, str]) -> set[str]:
    """The packages that follow the driver's version: by their names, or by having that version."""
    known = {name for name, version in installed.items() if in_lockstep(name, version)}
    drivers = {upstream(installed[name]) for name in known}
    # CUDA's forward-compatibility libraries are made to run on another driver than their own.
    return known | {
        name
        for name, version in installed.items()
        if upstream(version) in drivers
        and not (fits_any_driver(name) or name.startswith("cuda-compat"))
    }


def is_driver_part(name: str, version: str) -> bool:
    """Whether this package may go when the driver does. Fabric Manager can be of use without."""
    replaceable = in_lockstep(name, version) or fits_any_driver(name) or _HELPERS.fullmatch(name)
    return bool(replaceable) and "fabric" not in name


def flavor_of(name: str) -> Flavor:
    return "open" if "open" in re.split("[-:]", name) else "proprietary"


def kernels_with_headers(names: Iterable[str]) -> list[str]:
    """The three newest kernels whose headers are among these packages."""
    found = (re.fullmatch(rf"(?:linux-headers|{KERNEL}-devel)-(\d.+)", name) for name in names)
    return sorted((match[1] for match in found if match), key=kernel_order)[-3:]


def kernel_flavours(names: Iterable[str]) -> list[str]:
    """`generic-hwe-24.04` for an installed linux-image-generic-hwe-24.04."""
    matches = map(_KERNEL_META.fullmatch, names)
    return [match[1] for match in matches if match]


def kernel_metas(flavour: str) -> list[str]:
    """The metapackages that follow the newest kernel of a flavour."""
    kinds = ("", "image-", "image-extra-", "headers-", "modules-extra-", "tools-", "cloud-tools-")
    return [f"linux-{kind}{flavour}" for kind in kinds]


def _newest_of_other_lines(names: Iterable[str], kernels: Collection[str]) -> set[str]:
    """Where UEK or one of Amazon's kernels is installed, the newest kernel of each unused line.

    An upgrade of such a line could bring a new default kernel, which would have no module.
    """
    by_package: dict[str, list[str]] = {}
    for name in names:
        if release := kernel_release(name):
            by_package.setdefault(name.removesuffix(release), []).append(release)
    lines = by_package.values()
    if not any(_OWN_KERNEL.search(release) for releases in lines for release in releases):
        return set()
    in_use = {release.removesuffix("+64k") for release in kernels}
    return {max(releases, key=kernel_order) for releases in lines if in_use.isdisjoint(releases)}


def gpu_stack(names: Collection[str], kernels: Collection[str]) -> set[str]:
    """Driver, toolkit and kernel packages. Older kernels than `kernels` may be cleaned away."""
    kernels = {*kernels, *_newest_of_other_lines(names, kernels)}
    metas = {meta for flavour in kernel_flavours(names) for meta in kernel_metas(flavour)}

    def belongs(name: str) -> bool:
        if name.startswith(("linux-", "kernel")) and re.search(r"-\d+\.\d+\.\d+", name):
            return any(name.endswith(f"-{release.removesuffix('+64k')}") for release in kernels)
        return name in metas or bool(_KERNEL_PARTS.fullmatch(name)) or is_nvidias(name)

    return set(filter(belongs, names))
