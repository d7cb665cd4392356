"""Each role's Molecule scenario: check mode, converge, idempotence and testinfra."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab.host import unmet_need
from provisioner.collection.variables import ROLES
from tests.beds import ROOT, missing


@pytest.mark.parametrize("role", ROLES)
def test_scenario(role, tmp_path):
    if need := unmet_need():
        missing(need)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    env["MOLECULE_EPHEMERAL_DIRECTORY"] = str(tmp_path)
    done = subprocess.run(
        ["molecule", "test", "--scenario-name", role],
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    assert " passed" in done.stdout
