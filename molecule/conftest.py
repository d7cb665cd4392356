import json
import os
from pathlib import Path

import pytest
import testinfra


@pytest.fixture
def host():
    """The node, entered through podman, so that verifying shares nothing with the product."""
    lab = json.loads(Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "lab/lab.json").read_text())
    return testinfra.get_host(f"podman://{lab['network']}-gpu01")
