"""Whether the node has DCGM, and what its last diagnostics showed."""

import shutil

from provisioner.remote import journal
from provisioner.remote.shell import Reply


def collect() -> Reply:
    # dcgmi starts a host engine of its own where none runs, so nvidia-dcgm.service is not needed.
    return {
        "has_dcgmi": shutil.which("dcgmi") is not None,
        "last": (journal.load().get("health") or {}).get("diagnostics"),
    }


SECTIONS = {"diagnostics": collect}
