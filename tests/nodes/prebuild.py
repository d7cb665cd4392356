"""Build the images that `make test-nodes` needs: `python -m tests.nodes.prebuild`.

A test builds what it lacks, but the other workers then wait for it with the cores idle.
"""

from lab import images, stations
from lab.host import unmet_need
from lab.slurm import programs as slurm
from lab.systems import SYSTEMS

USED = (
    *("ubuntu-24.04", "ubuntu-26.04", "debian-13"),
    *("rhel-8.10", "rhel-9.8", "rhel-10.2", "rocky-9.6"),
    *("oracle-9.6", "amazon-2023"),
)

if __name__ == "__main__" and not unmet_need():
    for name in USED:
        images.prepare(SYSTEMS[name])
    images.extended_image("trixie", stations.PACKAGES)
    for suite in ("trixie", "bookworm"):
        slurm.unpacked(suite, node_suite="trixie")
