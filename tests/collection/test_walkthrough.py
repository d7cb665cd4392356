"""The steps of docs/architecture.md that add a component, followed on a copy of the repository."""

import os
import re
import shutil
import subprocess
import sys

from tests.beds import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
# A path on a line of its own, and the block below it.
BLOCKS = re.findall(r"(?ms)^`([\w/.]+)`\n\n```(\w*)\n(.*?)^```", PAGE)
THREE_LISTS = {f"provisioner/components/{name}.py" for name in ("node", "facts", "order")}
OUR_FILES = "provisioner/components/release/actions/our_files.py"


def add_lines(path, diff):
    lines = path.read_text().splitlines()
    changes = diff.splitlines()
    for anchor, added in zip(changes[::2], changes[1::2], strict=True):
        lines.insert(lines.index(anchor[1:]) + 1, added[1:])
    path.write_text("\n".join(lines) + "\n")


def test_the_steps_give_a_working_component(tmp_path):
    for name in ("provisioner", "roles", "plugins", "playbooks", "tests", "docs", "meta"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("pyproject.toml", "galaxy.yml", "requirements.txt", "execution-environment.yml"):
        shutil.copy(ROOT / name, tmp_path)
    edited = set()
    for name, language, text in BLOCKS:
        path = tmp_path / name
        if language == "diff":
            add_lines(path, text)
            edited.add(name)
        else:
            assert "/memlock" in name and not path.exists()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    assert edited == THREE_LISTS | {"tests/cases/healthy.json", OUR_FILES}

    def run(*argv):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = [sys.executable, "-m", *argv]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("ruff", "check", "provisioner")
    run("provisioner.report.reference", "docs")
    run("provisioner.collection.generate", "roles")
    assert "memlock_unlimited" in (tmp_path / "roles/memlock/meta/argument_specs.yml").read_text()
    assert "`memlock.unlimited`" in (tmp_path / "docs/settings.md").read_text()
    tests = ("tests/cases", "tests/unit/collection", "tests/compatibility/test_saved_facts.py")
    tests += ("tests/unit/components/test_release.py",)
    said = run("pytest", "-v", "-k", "memlock or saved or our_name", *tests)
    assert "memlock: a limit that should be lifted] PASSED" in said
