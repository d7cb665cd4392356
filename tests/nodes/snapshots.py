"""Images of converged nodes. Each is made once in a run of the tests, by that run's own code.

A first `apply` costs ten times as much as a boot, and most tests are about what comes after it.
"""

import secrets
import tempfile
from pathlib import Path

from lab import images
from lab.host import host_lock, podman, unmet_need
from tests.beds import missing
from tests.nodes.fleet import Fleet, booted


class Snapshots:
    """The images of one run. Its workers share them by `run_id`."""

    def __init__(self, run_id=None):
        self.run_id = run_id or secrets.token_hex(8)
        self._prefix = f"localhost/provisioner-lab-converged:{self.run_id}"

    def of(self, os_name, hardware, work=Fleet.apply):
        """The image of a bare node after `work` has been done on its fleet."""
        if need := unmet_need():
            missing(need)
        name = f"{os_name}-{hardware}-{work.__name__}"
        image = f"{self._prefix}-{name}"
        with host_lock(f"converged-{name}"):
            if not images.exists(image):
                _make(image, os_name, hardware, work)
        return image

    def remove(self):
        if unmet_need():
            return
        for image in self._images():
            podman("rmi", "--force", image)

    def _images(self):
        names = podman("images", "--format", "{{.Repository}}:{{.Tag}}").split()
        return [name for name in names if name.startswith(self._prefix)]


def _make(image, os_name, hardware, work):
    with (
        tempfile.TemporaryDirectory() as folder,
        booted(Path(folder), os_name, hardware=hardware) as fleet,
    ):
        work(fleet)
        podman("commit", "--quiet", fleet.lab.container("gpu01"), image)
