"""The collection as Ansible's own tools meet it. No play here reaches a node."""

import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml

from provisioner.collection.variables import ROLES
from tests.beds import ROOT

PLUGINS = sorted(path.stem for path in ROOT.glob("plugins/action/*.py"))


@pytest.fixture
def tool(tmp_path):
    """Runs a program of this environment. Its `ssh` only notes that it was called."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ssh").write_text(f"#!/bin/sh\ntouch {tmp_path}/contacted\nexit 255\n")
    (tmp_path / "bin/ssh").chmod(0o755)
    path = f"{tmp_path}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"

    def run(*argv, cwd=tmp_path, expect=0):
        env = {**os.environ, "PATH": path, "ANSIBLE_HOME": str(tmp_path / "home")}
        done = subprocess.run(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout

    return run


def play(folder, **body):
    document = [{"name": "A play", "hosts": "all", "gather_facts": False, **body}]
    (folder / "play.yml").write_text("---\n" + yaml.safe_dump(document, sort_keys=False))
    return ["ansible-playbook", "-i", "node.invalid,", "play.yml"]


def test_ansible_doc_shows_every_plugin_and_role(tool):
    names = [f"provisioner.gpu.{name}" for name in PLUGINS]
    assert sorted(json.loads(tool("ansible-doc", "--json", "--list", "provisioner.gpu"))) == names
    for name, page in json.loads(tool("ansible-doc", "--json", *names)).items():
        assert page["doc"]["has_action"], name
        assert page["doc"]["attributes"].keys() == {"check_mode", "diff_mode"}, name
        assert name in yaml.safe_load(page["examples"])[0]
    roles = [f"provisioner.gpu.{name}" for name in ROLES]
    text = tool("ansible-doc", "--type", "role", *roles)
    assert text.count("provisioner_allow ") >= len(roles)
    assert "driver_version" in text


def test_a_misspelt_argument_fails_before_the_node_is_contacted(tool, tmp_path):
    tasks = [{f"provisioner.gpu.{name}": {"no_such": 1}, "ignore_errors": True} for name in PLUGINS]
    said = tool(*play(tmp_path, tasks=tasks))
    assert f"ignored={len(PLUGINS)}" in said
    for line in said.splitlines():
        assert not line.startswith("fatal") or "no_such" in line or "missing required" in line

    as_parameter = {"role": "provisioner.gpu.toolkit", "toolkit_verison": "1.20.1"}
    as_variable = {"role": "provisioner.gpu.toolkit", "vars": {"toolkit_verison": "1.20.1"}}
    for role in (as_parameter, as_variable):
        assert "toolkit_verison" in tool(*play(tmp_path, roles=[role]), expect=2)
    assert not (tmp_path / "contacted").exists()

    tool(*play(tmp_path, roles=["provisioner.gpu.toolkit"]), expect=4)
    assert (tmp_path / "contacted").exists()


def test_a_misspelt_argument_fails_the_lint(tool, tmp_path):
    play(tmp_path, tasks=[{"name": "Hold", "provisioner.gpu.package_holds": {"hodl": ["sudo"]}}])
    config = ROOT / ".config/ansible-lint.yml"
    said = tool(
        "ansible-lint", "--nocolor", "-c", config, "--project-dir", tmp_path, "play.yml", expect=2
    )
    assert "args[module]" in said
    assert "hodl" in said


def test_the_built_collection_carries_all_the_code_that_it_needs(tool, tmp_path):
    tool("ansible-galaxy", "collection", "build", "--output-path", tmp_path, cwd=ROOT)
    [archive] = tmp_path.glob("provisioner-gpu-*.tar.gz")
    assert archive.stat().st_size < 2 << 20
    tool("ansible-galaxy", "collection", "install", "--force", "--offline", archive)
    installed = tmp_path / "home/collections/ansible_collections/provisioner/gpu"
    assert_runs_from(installed, tool, tmp_path)


def test_the_execution_environment_installs_the_collection_and_its_needs(tool, tmp_path):
    tool("ansible-builder", "create", "--context", tmp_path / "context", cwd=ROOT)
    build, target = tmp_path / "context/_build", tmp_path / "home/collections"
    # These are the image's own two steps, which need no container.
    install = ["collection", "install", "--force", "--offline", "-r", "requirements.yml"]
    tool("ansible-galaxy", *install, cwd=build)
    assert "pydantic" in tool("ansible-builder", "introspect", target)
    assert_runs_from(target / "ansible_collections/provisioner/gpu", tool, tmp_path)


def assert_runs_from(installed, tool, folder):
    """A word that is put into the installed copy of the package shows in a role's message."""
    source = installed / "provisioner/collection/settings.py"
    source.write_text(source.read_text().replace("must be in quotes", "says the installed copy"))
    role = {"role": "provisioner.gpu.driver", "driver_version": 550.12}
    assert "says the installed copy" in tool(*play(folder, roles=[role]), expect=2)


def test_ansibles_idioms_and_slips_are_met_before_the_node_is_contacted(tool, tmp_path):
    role = {"role": "provisioner.gpu.driver", "driver_version": 580}
    omitted = {**role, "driver_flavor": "{{ no_such | default(omit) }}"}
    assert "UNREACHABLE" in tool(*play(tmp_path, roles=[omitted]), expect=4)
    (tmp_path / "contacted").unlink()

    dated = {**role, "provisioner_settings": {"toolkit": {"version": date(2024, 1, 1)}}}
    assert "provisioner_settings.toolkit.version" in tool(*play(tmp_path, roles=[dated]), expect=2)

    tasks = [
        {"provisioner.gpu.merged_settings": {"path": "/a", "settings": [{"keys": ["a"]}]}},
        {"provisioner.gpu.plan": {"role": "pins", "again": True}},
    ]
    said = tool(*play(tmp_path, tasks=tasks, ignore_errors=True))
    assert "missing required arguments: key" in said
    assert "nothing has been planned" in said
    assert not (tmp_path / "contacted").exists()


def test_the_wheel_has_only_the_package_and_the_collection(tool, tmp_path):
    tool(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    names = [name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert {name.split("/")[0] for name in names} == {"provisioner", "ansible_collections"}
    assert "ansible_collections/provisioner/gpu/galaxy.yml" in names
