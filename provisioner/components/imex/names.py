"""The name of IMEX's package."""

from collections.abc import Iterable

from provisioner.packaging.package_names import purpose
from provisioner.packaging.recipes import Recipe

_STEM = "nvidia-imex"
_FIRST_BRANCH_WITHOUT_NUMBER = 580  # in NVIDIA's repositories. Canonical's names always have it


def imex_packages_in(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if name.startswith(_STEM) and purpose(name) == _STEM)


def package(recipe: Recipe, branch: int) -> str | None:
    """IMEX is built for the same series of the driver as Fabric Manager, and for no other."""
    if not recipe.fabric_manager:
        return None
    if recipe.is_server_series or branch < _FIRST_BRANCH_WITHOUT_NUMBER:
        return f"{_STEM}-{branch}"
    return _STEM
