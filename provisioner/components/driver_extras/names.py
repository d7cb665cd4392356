"""The names of the packages that bring each extra."""

from provisioner.packaging.distributions import Distribution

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


def to_install(distribution: Distribution, libraries: str, extra: str) -> tuple[str, ...]:
    """What to ask for, beside a driver whose main libraries are in the package `libraries`."""
    if libraries.startswith("libnvidia-compute"):
        series = libraries.removeprefix("libnvidia-compute")
        stems = {"graphics": ("libnvidia-gl",), "video": ("libnvidia-decode", "libnvidia-encode")}
        return tuple(stem + series for stem in stems[extra])
    if distribution.manager == "dnf":
        # nvidia-driver-cuda itself requires the package that has the libraries for video.
        return ("nvidia-driver-libs",) if extra == "graphics" else ()
    if extra == "graphics":
        return ("nvidia-driver-libs", "nvidia-vulkan-icd")
    return ("libnvcuvid1", "libnvidia-encode1")
