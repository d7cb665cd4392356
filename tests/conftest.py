import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from lab import pythons
from lab.host import THRIFTY_GO
from tests.beds import missing, other_python

os.environ.update(THRIFTY_GO)
# As the command does for itself.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    """Reads a file of output captured on real GPU hosts."""
    folder = os.environ.get("PROVISIONER_REFERENCE")
    if not folder:
        missing("PROVISIONER_REFERENCE does not name the folder of reference samples")
    return lambda name: Path(folder, "host-samples", name).read_text()


@pytest.fixture(scope="session")
def python36():
    return other_python(pythons.OLDEST_ON_A_NODE)


@pytest.fixture(autouse=True)
def _own_logs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
