"""Debian's Slurm and MUNGE, unpacked once into a folder that the nodes mount."""

from pathlib import Path

from lab import debian, images
from lab.host import CACHE, building, host_lock, run, say

PACKAGES = ("slurmctld", "slurmd", "slurm-client", "munge")


def unpacked(suite: str, node_suite: str) -> Path:
    """A root folder with the packages of `suite`, and the libraries that a node lacks for them."""
    base = images.base_image(node_suite)
    target = CACHE / f"slurm-{suite}-on-{node_suite}-{base.rpartition(':')[2]}"
    with host_lock(f"slurm-{suite}"):
        if target.exists():
            return target
        say(f"downloading Slurm from Debian {suite}; this happens once")
        status = images.dpkg_status(base)
        with building(target) as folder:
            for package in sorted(debian.packages(suite, status, PACKAGES).glob("*.deb")):
                run("dpkg-deb", "--extract", package, folder)
    return target
