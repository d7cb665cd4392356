"""How each repository names the packages of a compute driver.

Each function lists the ways to install one branch and flavour, the preferred way first. A record
in distributions.py says which of the functions apply to it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from provisioner.packaging.catalog import Flavor


@dataclass(frozen=True)
class Recipe:
    """One way to name a compute driver. The first required package carries the libraries."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    dkms: str
    prebuilt: str | None = None  # how the names of prebuilt modules start
    fabric_manager: str | None = None  # the package that goes with this driver, if there is one

    @property
    def libraries(self) -> str:
        return self.required[0]

    @property
    def is_server_series(self) -> bool:
        return self.libraries.endswith("-server")


Recipes = Callable[[int, Flavor], list[Recipe]]

_DEBIAN_OPTIONAL = ("nvidia-persistenced", "libnvidia-encode1")


def ubuntu_archive(branch: int, flavor: Flavor) -> list[Recipe]:
    """The server series, then the desktop series, for which Ubuntu builds no Fabric Manager."""
    open_suffix = _open_suffix(flavor)

    def of_series(series: str, fabric_manager: str | None) -> Recipe:
        return Recipe(
            required=(
                f"libnvidia-compute-{series}",
                f"nvidia-headless-no-dkms-{series}{open_suffix}",
                f"nvidia-utils-{series}",
            ),
            optional=(f"libnvidia-encode-{series}",),
            dkms=f"nvidia-dkms-{series}{open_suffix}",
            prebuilt=f"linux-modules-nvidia-{series}{open_suffix}-",
            fabric_manager=fabric_manager,
        )

    return [
        of_series(f"{branch}-server", fabric_manager=f"nvidia-fabricmanager-{branch}"),
        of_series(str(branch), fabric_manager=None),
    ]


def nvidia_for_ubuntu(branch: int, flavor: Flavor) -> list[Recipe]:
    branch_suffix = f"-{branch}" if branch <= 580 else ""
    recipe = Recipe(
        required=(f"libnvidia-compute{branch_suffix}",),
        # Which package holds nvidia-smi and the daemon differs between releases.
        optional=(
            "nvidia-persistenced",
            f"nvidia-utils{branch_suffix}",
            f"nvidia-compute-utils{branch_suffix}",
            f"libnvidia-encode{branch_suffix}",
        ),
        dkms=f"nvidia-dkms{branch_suffix}{_open_suffix(flavor)}",
        fabric_manager=_fabric_manager_deb(branch),
    )
    return [recipe]


def debian_archive(branch: int, flavor: Flavor) -> list[Recipe]:
    """Debian builds no Fabric Manager."""
    recipe = Recipe(
        required=("libnvidia-ml1", "libcuda1", "nvidia-smi"),
        optional=_DEBIAN_OPTIONAL,
        dkms=f"nvidia{_open_suffix(flavor)}-kernel-dkms",
    )
    return [recipe]


def nvidia_for_debian(branch: int, flavor: Flavor) -> list[Recipe]:
    recipe = Recipe(
        required=("nvidia-driver-cuda",),
        optional=_DEBIAN_OPTIONAL,
        dkms=f"nvidia-kernel{_open_suffix(flavor)}-dkms",
        fabric_manager=_fabric_manager_deb(branch),
    )
    return [recipe]


def rpms(branch: int, flavor: Flavor) -> list[Recipe]:
    """NVIDIA's repository and Red Hat's own use the same names."""
    recipe = Recipe(
        required=("nvidia-driver-cuda",),
        optional=("nvidia-persistenced",),
        dkms="kmod-nvidia-open-dkms" if flavor == "open" else "kmod-nvidia-latest-dkms",
        prebuilt=f"kmod-nvidia{_open_suffix(flavor)}-",
        fabric_manager="nvidia-fabricmanager" if branch >= 580 else "nvidia-fabric-manager",
    )
    return [recipe]


def _open_suffix(flavor: Flavor) -> str:
    return "-open" if flavor == "open" else ""


def _fabric_manager_deb(branch: int) -> str:
    return "nvidia-fabricmanager" if branch >= 580 else f"nvidia-fabricmanager-{branch}"
