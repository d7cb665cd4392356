import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def missing(reason):
    """A missing test bed is a skip for a contributor, and a failure under CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
