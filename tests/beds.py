import os
from pathlib import Path

import pytest

from lab import pythons

ROOT = Path(__file__).parents[1]


def missing(reason):
    """A missing test bed is a skip for a contributor, and a failure under CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def reference(name):
    path = Path(os.environ.get("PROVISIONER_REFERENCE", ""), name)
    if not path.exists():
        missing(f"PROVISIONER_REFERENCE has no {name}")
    return path


def other_python(version):
    path = pythons.find(version)
    if not path:
        missing(pythons.how_to_get(version))
    return path
