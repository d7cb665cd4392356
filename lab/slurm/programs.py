"""Debian's Slurm and MUNGE, unpacked once into a folder that the nodes mount."""

from pathlib import Path

from lab import debian, images
from lab.host import CACHE, LIMITS, building, host_lock, podman, run, say

PACKAGES = ("slurmctld", "slurmd", "slurm-client", "munge")


def unpacked(suite: str) -> Path:
    """A root folder with these packages, and the libraries that a node of this suite lacks."""
    base = images.base_image(suite, images.PACKAGES)
    target = CACHE / f"slurm-{suite}-{base.rpartition(':')[2]}"
    with host_lock(f"slurm-{suite}"):
        if target.exists():
            return target
        say(f"downloading Slurm from Debian {suite}; this happens once")
        status = podman(
            "run", "--rm", "--network=none", *LIMITS, base, "cat", "/var/lib/dpkg/status"
        )
        with building(target) as folder:
            for package in sorted(debian.packages(suite, status, PACKAGES).glob("*.deb")):
                run("dpkg-deb", "--extract", package, folder)
    return target
