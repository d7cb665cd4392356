"""The recordings: one folder for each release that later ones must stay compatible with."""

import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/commands.json"))
# Where every recorded command seems to have run.
RECORDED_FOLDER = "/srv/fleet"


def recorded(pattern, name="path"):
    """Runs a test once for each match of the pattern, in every release."""
    paths = [path for release in RELEASES for path in sorted(release.glob(pattern))]
    assert paths, f"no recording matches {pattern}"
    return pytest.mark.parametrize(name, paths, ids=[str(p.relative_to(HERE)) for p in paths])


every_release = pytest.mark.parametrize("release", RELEASES, ids=[path.name for path in RELEASES])


def read(path):
    return json.loads(path.read_text())


def copy_case(case, folder):
    """Lays out a recorded node's inventory and facts as they were when it was recorded."""
    shutil.copy(case / "inventory.yaml", folder)
    shutil.copy(case.parent / "vendor.asc", folder)
    (folder / "facts").mkdir(exist_ok=True)
    shutil.copy(case / "gpu01.json", folder / "facts")
