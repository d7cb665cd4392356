"""The supported operating systems, as data.

To add a distribution or a release, add a record to `DISTRIBUTIONS`. Other code reads the record's
fields, and never compares its id or version. What differs between apt and dnf themselves is in
components/packages/families and packaging/node.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from provisioner.packaging import kernel_lines, recipes
from provisioner.packaging.catalog import Flavor, Origin
from provisioner.packaging.kernel_lines import KernelLine
from provisioner.packaging.recipes import Recipe, Recipes

CUDA_URL = "https://developer.download.nvidia.com/compute/cuda/repos"
TOOLKIT_URL = "https://nvidia.github.io/libnvidia-container"
EPEL_URL = "https://dl.fedoraproject.org/pub/epel"
ROCKY_VAULT_URL = "https://dl.rockylinux.org/vault/rocky"
ALMALINUX_VAULT_URL = "https://vault.almalinux.org"

# Where NVIDIA's own instructions put its keys. apt stops at a repository that has two key paths.
NVIDIA_KEYRINGS = {
    "cuda": "/usr/share/keyrings/cuda-archive-keyring.gpg",
    "toolkit": "/usr/share/keyrings/nvidia-container-toolkit-keyring.gpg",
}


class Machine(NamedTuple):
    """What repositories call a CPU architecture."""

    apt: str
    cuda: str


# By the kernel's name for it.
MACHINES = {
    "x86_64": Machine(apt="amd64", cuda="x86_64"),
    "aarch64": Machine(apt="arm64", cuda="sbsa"),
}

Manager = Literal["apt", "dnf"]


@dataclass(frozen=True, kw_only=True)
class Distribution:
    id: str  # ID in /etc/os-release
    version: str  # VERSION_ID, without the minor release where there are such
    manager: Manager
    has_minor_releases: bool = False  # `rhel-9.6` is then a release of `rhel-9`
    release_package: str = ""  # whose version is that minor release

    # Its own repositories.
    components: tuple[str, ...]  # the parts of them that the driver needs
    keyring: str = ""  # the file on the node with their key, for a mirror or the vault
    codename: str = ""  # apt's name for the release
    archive_url: str = ""  # of apt's archive
    vault_url: str = ""  # where a minor release goes once the mirrors have dropped it
    vault_name: Literal["rocky_vault", "almalinux_vault"] = "rocky_vault"  # under `repositories`
    has_locked_release: bool = False  # they stay as they were when the installed release came out
    has_subscription: bool = False  # they come through subscription-manager
    full_upgrade_changes_minor_release: bool = False

    # Its kernels.
    kernels: tuple[KernelLine, ...] = (kernel_lines.RED_HAT, kernel_lines.RED_HAT_64K)  # for dnf
    can_enroll_keys: bool = True  # for Secure Boot, through shim's MokManager

    # Other repositories.
    cuda_folder: str  # in NVIDIA's CUDA repository
    cuda_key: str  # the file in that folder that holds its key
    epel_folder: str = ""  # DKMS comes from there, or else from its own repositories
    has_streams: bool = False  # NVIDIA's repository has a dnf module stream for each branch

    # The driver.
    nvidia_driver: Recipes  # how NVIDIA's repository names it
    own_driver: Recipes | None = None  # how the distribution names it, if it has one
    own_driver_has_dkms: bool = True
    prebuilt_modules_from: tuple[Origin, ...] = ()
    trusts_packaged_modules: bool = False  # under Secure Boot, with no key to enroll
    has_dkms_metapackages: bool = False  # nvidia-driver-* and nvidia-headless-* can bring DKMS
    # The packages of a module that it builds for NVIDIA's libraries, which we never change.
    own_module_packages: tuple[str, ...] = ()
    lacks_operator_image: bool = False  # NVIDIA builds no driver container for it

    # The settings `rhel` and `rocky` are errors on it. On the other systems they are ignored,
    # which existing inventories rely on.
    refuses_others_settings: bool = False

    @property
    def name(self) -> str:
        return f"{self.id}-{self.version}"

    @property
    def suites(self) -> tuple[str, ...]:
        return self.codename, f"{self.codename}-updates", f"{self.codename}-security"

    @property
    def has_own_driver(self) -> bool:
        return self.own_driver is not None

    def kernel_line(self, release: str) -> KernelLine | None:
        return next((line for line in self.kernels if line.has(release)), None)

    def recipes(self, origin: Origin, branch: int, flavor: Flavor) -> list[Recipe]:
        """The ways to install this driver from this origin, the preferred one first."""
        driver = self.own_driver if origin == "distro" else self.nvidia_driver
        return driver(branch, flavor) if driver else []


_UBUNTU_22 = Distribution(
    id="ubuntu",
    version="22.04",
    manager="apt",
    components=("main", "restricted", "universe", "multiverse"),
    keyring="/usr/share/keyrings/ubuntu-archive-keyring.gpg",
    codename="jammy",
    archive_url="http://archive.ubuntu.com/ubuntu",
    cuda_folder="ubuntu2204",
    cuda_key="3bf863cc.pub",
    nvidia_driver=recipes.nvidia_for_ubuntu,
    own_driver=recipes.ubuntu_archive,
    prebuilt_modules_from=("distro",),
    trusts_packaged_modules=True,
    has_dkms_metapackages=True,
)
_UBUNTU_24 = replace(_UBUNTU_22, version="24.04", codename="noble", cuda_folder="ubuntu2404")
_UBUNTU_26 = replace(
    _UBUNTU_22,
    version="26.04",
    codename="resolute",
    cuda_folder="ubuntu2604",
    cuda_key="60DF8A40.pub",
)

_DEBIAN_12 = Distribution(
    id="debian",
    version="12",
    manager="apt",
    components=("main", "contrib", "non-free", "non-free-firmware"),
    keyring="/usr/share/keyrings/debian-archive-keyring.gpg",
    codename="bookworm",
    archive_url="http://deb.debian.org/debian",
    cuda_folder="debian12",
    cuda_key="3bf863cc.pub",
    nvidia_driver=recipes.nvidia_for_debian,
    own_driver=recipes.debian_archive,
    trusts_packaged_modules=True,
)
_DEBIAN_13 = replace(
    _DEBIAN_12, version="13", codename="trixie", cuda_folder="debian13", cuda_key="8793F200.pub"
)

_RHEL_9 = Distribution(
    id="rhel",
    version="9",
    manager="dnf",
    has_minor_releases=True,
    release_package="redhat-release",
    components=("BaseOS", "AppStream", "CRB"),
    has_subscription=True,
    full_upgrade_changes_minor_release=True,
    cuda_folder="rhel9",
    cuda_key="D42D0685.pub",
    epel_folder="9",
    has_streams=True,
    nvidia_driver=recipes.rpms,
    prebuilt_modules_from=("nvidia",),
)
_RHEL_8 = replace(
    _RHEL_9,
    version="8",
    components=("BaseOS", "AppStream", "PowerTools"),
    cuda_folder="rhel8",
    epel_folder="8",
)
_RHEL_10 = replace(
    _RHEL_9,
    version="10",
    cuda_folder="rhel10",
    cuda_key="CDF6BA43.pub",
    # The plain `10` serves CentOS Stream, which is a minor release ahead.
    epel_folder="10z",
    has_streams=False,
    # Red Hat ships signed modules from 10.1 on.
    own_driver=recipes.rpms,
    own_driver_has_dkms=False,
    prebuilt_modules_from=("distro", "nvidia"),
)


def _rocky(rhel: Distribution, key_name: str) -> Distribution:
    """Rocky rebuilds RHEL, without the subscription and without Red Hat's driver."""
    return replace(
        rhel,
        id="rocky",
        release_package="rocky-release",
        keyring=f"/etc/pki/rpm-gpg/RPM-GPG-KEY-{key_name}",
        vault_url=ROCKY_VAULT_URL,
        has_subscription=False,
        full_upgrade_changes_minor_release=False,
        own_driver=None,
        prebuilt_modules_from=("nvidia",),
    )


def _almalinux(rhel: Distribution, key_name: str, has_own_module: bool) -> Distribution:
    return replace(
        _rocky(rhel, key_name),
        id="almalinux",
        release_package="almalinux-release",
        vault_url=ALMALINUX_VAULT_URL,
        vault_name="almalinux_vault",
        kernels=(kernel_lines.REBUILT, kernel_lines.RED_HAT_64K),
        own_module_packages=("nvidia-open-kmod", "kmod-nvidia-open") if has_own_module else (),
        lacks_operator_image=True,
        refuses_others_settings=True,
    )


def _oracle(rhel: Distribution, *own_kernels: KernelLine) -> Distribution:
    """Its repositories keep the packages of every minor release, so it needs no vault."""
    return replace(
        rhel,
        id="ol",
        release_package="oraclelinux-release",
        components=("baseos_latest", "appstream", "codeready_builder", "UEKR*"),
        has_subscription=False,
        kernels=(*own_kernels, kernel_lines.REBUILT, kernel_lines.RED_HAT_64K),
        own_driver=None,
        prebuilt_modules_from=(),
        lacks_operator_image=True,
        refuses_others_settings=True,
    )


_AMAZON_2023 = Distribution(
    id="amzn",
    version="2023",
    manager="dnf",
    components=("amazonlinux",),
    has_locked_release=True,
    kernels=(
        kernel_lines.amazon("6.1", "kernel"),
        kernel_lines.amazon("6.12", "kernel6.12", former_package="kernel"),
        kernel_lines.amazon("6.18", "kernel6.18"),
    ),
    can_enroll_keys=False,
    cuda_folder="amzn2023",
    cuda_key="D42D0685.pub",
    has_streams=True,
    nvidia_driver=recipes.rpms,
    lacks_operator_image=True,
    refuses_others_settings=True,
)

DISTRIBUTIONS = {
    distribution.name: distribution
    for distribution in (
        _UBUNTU_22,
        _UBUNTU_24,
        _UBUNTU_26,
        _DEBIAN_12,
        _DEBIAN_13,
        _RHEL_8,
        _RHEL_9,
        _RHEL_10,
        _rocky(_RHEL_8, key_name="rockyofficial"),
        _rocky(_RHEL_9, key_name="Rocky-9"),
        _rocky(_RHEL_10, key_name="Rocky-10"),
        _almalinux(_RHEL_8, key_name="AlmaLinux", has_own_module=False),
        _almalinux(_RHEL_9, key_name="AlmaLinux-9", has_own_module=True),
        _almalinux(_RHEL_10, key_name="AlmaLinux-10", has_own_module=True),
        _oracle(_RHEL_8, kernel_lines.uek("5.4"), kernel_lines.uek("5.15", "gcc-toolset-11")),
        _oracle(_RHEL_9, kernel_lines.uek("5.15"), kernel_lines.uek("6.12", "gcc-toolset-14")),
        _oracle(_RHEL_10, kernel_lines.uek("6.12")),
        _AMAZON_2023,
    )
}

# Why a system that could be taken for a supported one is not.
REFUSED = {"amzn-2": "Amazon Linux 2 has yum in place of dnf: move to Amazon Linux 2023"}

# What people call a system whose ID in /etc/os-release is another word.
_OTHER_IDS = {
    "alma": "almalinux",
    "amazon": "amzn",
    "amazonlinux": "amzn",
    "oracle": "ol",
    "oraclelinux": "ol",
}


def proper_name(name: str) -> str | None:
    """`ol-9.6` for `oracle-9.6`, or None if no supported system goes by this other name."""
    id, _, version = name.lower().rpartition("-")
    proper = f"{_OTHER_IDS.get(id.replace('-', ''))}-{version}"
    return proper if find(proper) else None


def find(name: str) -> Distribution | None:
    """The record for a name such as `ubuntu-24.04`, `rhel-9` or `rhel-9.6`."""
    major = DISTRIBUTIONS.get(name.partition(".")[0])
    if major and major.has_minor_releases:
        return major
    return DISTRIBUTIONS.get(name)
