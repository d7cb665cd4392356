"""Images of converged nodes. Each is made once in a run of the tests, by that run's own code.

A first `apply` costs ten times as much as a boot, and most tests are about what comes after it.
"""

import secrets
import tempfile
from pathlib import Path

from lab import images
from lab.host import host_lock, podman, unmet_need
from tests.beds import missing
from tests.nodes.fleet import booted


class Snapshots:
    """The images of one run. Its workers share them by `run_id`."""

    def __init__(self, run_id=None):
        self.run_id = run_id or secrets.token_hex(8)
        self._prefix = f"localhost/provisioner-lab-converged:{self.run_id}"

    def of(self, os_name, hardware):
        if need := unmet_need():
            missing(need)
        image = f"{self._prefix}-{os_name}-{hardware}"
        with host_lock(f"converged-{os_name}-{hardware}"):
            if not images.exists(image):
                _make(image, os_name, hardware)
        return image

    def remove(self):
        if unmet_need():
            return
        for image in self._images():
            podman("rmi", "--force", image)

    def _images(self):
        names = podman("images", "--format", "{{.Repository}}:{{.Tag}}").split()
        return [name for name in names if name.startswith(self._prefix)]


def _make(image, os_name, hardware):
    with (
        tempfile.TemporaryDirectory() as folder,
        booted(Path(folder), os_name, hardware=hardware) as fleet,
    ):
        fleet.apply()
        podman("commit", "--quiet", fleet.lab.container("gpu01"), image)
