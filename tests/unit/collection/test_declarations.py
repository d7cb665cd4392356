"""What is written twice, once for Python and once for Ansible, says the same."""

import importlib
import inspect
import re
import tomllib
from dataclasses import fields

import pytest
import yaml

from plugins.plugin_utils.declared import argument_spec
from provisioner.collection import generate
from provisioner.collection.variables import ROLES
from provisioner.components.order import COMPONENTS, FIXES
from provisioner.engine.calls import Call
from provisioner.plan import scope
from tests.beds import ROOT
from tests.unit.collection.test_planning import listed_steps

PLUGINS = sorted(path.stem for path in ROOT.glob("plugins/action/*.py"))


def action(name):
    return importlib.import_module(f"plugins.action.{name}").ActionModule


def arguments(name):
    return argument_spec(action(name).documentation)


@pytest.mark.parametrize("name", PLUGINS)
def test_a_plugins_arguments_are_its_functions_parameters(name):
    plugin = action(name)
    assert yaml.safe_load(plugin.documentation)["module"] == name
    if hasattr(plugin, "function"):
        given_by_the_plugin = {"check", "only_if_idle", *plugin.private}
        taken = set(inspect.signature(plugin.function).parameters) - given_by_the_plugin
        if {"old", "new"} <= taken:
            taken = taken - {"old", "new"} | {"settings"}
        assert set(arguments(name)) == taken


@pytest.mark.parametrize("call", Call.__subclasses__())
def test_a_calls_fields_are_its_plugins_arguments(call):
    assert {field.name for field in fields(call)} == set(arguments(call.plugin))


@pytest.mark.parametrize("fix", FIXES)
def test_a_steps_tasks_read_only_what_its_fix_has(fix):
    role = ROOT / "roles" / fix.role
    paths = [role / f"tasks/{fix.step}.yml", *role.glob("templates/*")]
    text = "".join(path.read_text() for path in paths)
    read = set(re.findall(rf"provisioner_plan\.changes\.{fix.step}\.(\w+)", text))
    assert read <= {field.name for field in fields(fix)} | set(dir(fix))


@pytest.mark.parametrize("component", [each for each in COMPONENTS if each.fixes], ids=ROLES[1:])
def test_a_role_lists_its_steps_in_the_order_of_the_fixes(component):
    listed = listed_steps(component.name)
    assert listed == [fix.step for fix in FIXES if fix.step in listed]
    assert {fix.role for fix in component.fixes} == {component.name}
    # Rebooting is the one step that the boot's role does only for others.
    assert {fix.step for fix in component.fixes} - {"reboot"} <= set(listed)
    if component.installs_packages:
        assert {"subscribe", "write_repositories", "transact"} <= set(listed)
    if scope.of(component.name).includes("boot"):
        assert "rebuild_initramfs" in listed


def test_the_roles_generated_files_are_current():
    for path, text in generate.files(ROOT / "roles").items():
        assert path.read_text() == text, "run `make generate`"


def test_the_collection_and_the_package_agree_on_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"] == project["version"]
    ansible = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["requires_ansible"]
    assert "ansible-core" + ansible in project["dependencies"]
    assert ansible in (ROOT / "execution-environment.yml").read_text()
    # Only the command needs these.
    needed = [x for x in project["dependencies"] if not re.match("ansible|click|rich", x)]
    assert (ROOT / "requirements.txt").read_text().splitlines()[1:] == needed


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "docs/ansible.md", *sorted(ROOT.glob("roles/*/README.md"))],
    ids=lambda page: page.parent.name,
)
def test_the_plays_in_the_manual_use_variables_that_exist(page):
    for text in re.findall(r"(?s)```ya?ml\n((?:#[^\n]*\n)?- hosts:.*?)```", page.read_text()):
        for use in yaml.safe_load(text)[0]["roles"]:
            folder = ROOT / "roles" / use.pop("role").removeprefix("provisioner.gpu.")
            spec = yaml.safe_load((folder / "meta/argument_specs.yml").read_text())
            assert use.keys() <= spec["argument_specs"]["main"]["options"].keys()
