"""The manual's workflows for GitHub Actions."""

import re
import subprocess

import pytest
import yaml

from provisioner.cli import main
from tests.beds import ROOT, missing
from tests.outputs import actionlint

PAGE = (ROOT / "docs/reviewing.md").read_text()
WORKFLOWS = dict(re.findall(r"(?s)`\.github/workflows/(\S+)`\n\n```yml\n(.*?)```", PAGE))


def lint(text):
    program = actionlint.find() or missing("actionlint was not found: run `make setup`")
    return subprocess.run([program, "-"], input=text, capture_output=True, text=True)


def script(workflow, name):
    [job] = yaml.safe_load(WORKFLOWS[workflow])["jobs"].values()
    return next(step["run"] for step in job["steps"] if step.get("name") == name)


@pytest.mark.parametrize("name", ["plan.yml", "apply.yml"])
def test_actionlint_accepts_it_and_would_see_a_mistake(name):
    done = lint(WORKFLOWS[name])
    assert (done.returncode, done.stdout) == (0, "")
    assert "tokn" in lint(WORKFLOWS[name].replace("github.token", "github.tokn")).stdout


def test_its_commands_and_flags_exist():
    lines = re.findall(r"provisioner (\w+)(.*)", "".join(WORKFLOWS.values()))
    assert [command for command, _ in lines] == ["validate", "plan", "apply"]
    for command, rest in lines:
        flags = {flag for parameter in main.commands[command].params for flag in parameter.opts}
        assert {word for word in rest.split() if word.startswith("-")} <= flags


@pytest.mark.parametrize(("code", "expected"), [(0, 0), (1, 1), (2, 2), (3, 0), (4, 0)])
def test_the_plans_step_fails_only_for_an_error(tmp_path, code, expected):
    text = f"provisioner() {{ return {code}; }}\n{script('plan.yml', 'Plan')}"
    assert subprocess.run(["bash", "-e", "-c", text], cwd=tmp_path).returncode == expected
