"""The packages that bring each extra, and those that go when it is no longer wanted."""

from provisioner.components.driver.candidates import DriverCandidates
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families.base import Choice
from provisioner.model.finding import Refusal
from provisioner.packaging.package_names import purpose

# Every package that an extra may bring, in any repository, by its name without branch and series.
PURPOSES = {
    "graphics": (
        *("libnvidia-gl", "libnvidia-common"),  # Ubuntu
        "nvidia-driver-libs",  # RPMs and Debian
        *("libegl-nvidia0", "libglx-nvidia0", "libgl1-nvidia-glvnd-glx"),  # the rest is Debian's
        *("nvidia-egl-icd", "nvidia-vulkan-icd"),
    ),
    "video": ("libnvidia-decode", "libnvidia-encode", "libnvcuvid1", "libnvidia-encode1"),
}


def is_extra(name: str) -> bool:
    """Whether the module, CUDA and the GPUs' services work without this package."""
    return any(purpose(name) in purposes for purposes in PURPOSES.values())


def names(facts: Facts, libraries: str, extra: str) -> tuple[str, ...]:
    """What to ask for, beside a driver whose main libraries are in the package `libraries`."""
    if libraries.startswith("libnvidia-compute"):
        series = libraries.removeprefix("libnvidia-compute")
        stems = {"graphics": ("libnvidia-gl",), "video": ("libnvidia-decode", "libnvidia-encode")}
        return tuple(stem + series for stem in stems[extra])
    if facts.distribution.manager == "dnf":
        # nvidia-driver-cuda itself requires the package that has the libraries for video.
        return ("nvidia-driver-libs",) if extra == "graphics" else ()
    if extra == "graphics":
        return ("nvidia-driver-libs", "nvidia-vulkan-icd")
    return ("libnvcuvid1", "libnvidia-encode1")


def wanted(candidates: DriverCandidates, choice: Choice) -> set[str]:
    """The packages of the node's extras, for this choice of driver."""
    found = {
        name
        for extra in candidates.node.driver.extras
        for name in names(candidates.facts, choice.recipe.libraries, extra)
    }
    missing = ", ".join(sorted(name for name in found if not candidates.has(name, choice.version)))
    if missing:
        summary = (
            f"driver.extras needs {missing} at version {choice.version}, which is not on offer: "
            "mirror it, or take a driver that has it, by driver.version or --update driver"
        )
        raise Refusal("driver_extras.unavailable", summary, missing, choice.version)
    return found


def unwanted(node: Node, facts: Facts) -> set[str]:
    """What we added for an extra that is no longer wanted, unless another package needs it."""
    if node.driver.owner != "host" or not facts.driver_extras:
        return set()
    ours = {
        each
        for extra, purposes in facts.driver_extras.added.items()
        if extra not in node.driver.extras
        for each in purposes
    }
    found = {name for name in facts.packages.installed if purpose(name) in ours}
    while True:
        depends = facts.packages.depends.items()
        needed = {each for name, needs in depends if name not in found for each in needs}
        if not needed & found:
            return found
        found -= needed
