import shutil
from functools import partial

import pytest

from tests.beds import missing
from tests.packaging.node import AptNode


@pytest.fixture
def node(tmp_path, monkeypatch):
    if not shutil.which("apt-get"):
        missing("apt-get is not installed")
    return partial(AptNode, tmp_path / "node", monkeypatch)
