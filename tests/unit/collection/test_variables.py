"""From a role's variables to a node."""

from pathlib import Path

import pytest

from provisioner.collection import settings
from provisioner.collection.settings import SettingsError
from provisioner.inventory.load import load

WHOLE = {"driver": {"version": "580"}}


def node(role, folder=Path("/playbooks"), **variables):
    settings.refuse_misspellings(role, variables, variables.get)
    return settings.read_node(role, "gpu01", folder, variables.get)


def test_the_node_role_means_what_an_inventory_means(tmp_path):
    (tmp_path / "inventory.yaml").write_text(
        "defaults: {driver: {version: 580, flavor: Open}, gpus: {count: 8}}\n"
        "nodes: {gpu01: {driver: {modules: dkms}, pin: false}}"
    )
    from_role = node(
        "node",
        provisioner_defaults={"driver": {"version": 580, "flavor": "Open"}, "gpus": {"count": 8}},
        provisioner_settings={"driver": {"modules": "dkms"}, "pin": False},
    )
    from_inventory = load(tmp_path / "inventory.yaml").nodes["gpu01"]
    assert from_role.intent == from_inventory.intent
    assert from_role.gpus.count == 8


def test_a_roles_own_variable_wins_and_an_empty_one_gives_way():
    given = {"driver": {"version": "570", "modules": "dkms"}}
    driver = node("driver", driver_version=580, driver_modules=None, provisioner_settings=given)
    assert (driver.driver.version, driver.driver.modules) == ("580", "dkms")


def test_a_role_reads_only_the_variables_that_it_lists():
    strays = {"driver_version": "535", "kernel_args": ["x"], "repositories_epel_url": "https://m"}
    whole = node("node", provisioner_settings=WHOLE, **strays)
    assert (whole.driver.version, whole.kernel.args) == ("580", ())
    toolkit = node("toolkit", **strays)
    assert (toolkit.driver.version, toolkit.repositories.epel.url) == ("", "https://m")


def test_a_secret_may_be_its_value_or_a_reference(tmp_path):
    (tmp_path / "key").write_text("from a file\n")
    for given, value in (("typed", "typed"), (1234, "1234"), ({"file": "key"}, "from a file")):
        rhel = node(
            "subscription", tmp_path, subscription_org=7, subscription_activation_key=given
        ).rhel
        assert (rhel.org, rhel.activation_key.read()) == ("7", value)


@pytest.mark.parametrize(
    ("role", "variables", "message"),
    [
        ("driver", {}, "driver_version is required"),
        ("node", {}, "driver.version is required"),
        ("driver", {"driver_version": 550.120}, "driver_version must be in quotes"),
        ("driver", {"driver_version": "latest"}, "driver_version must be a branch"),
        ("toolkit", {"toolkit_verison": "1.20.1"}, "did you mean toolkit_version?"),
        ("boot", {"provisioner_alow": "reboot"}, "did you mean provisioner_allow?"),
        ("boot", {"provisioner_allow": "all"}, "provisioner_allow must be safe, restart or reboot"),
        ("kernel", {"kernel_args": ["a b"]}, "kernel_args must be one kernel argument"),
        ("boot", {"provisioner_settings": "580"}, "provisioner_settings must be a mapping"),
        ("boot", {"provisioner_settings": {"drivr": {}}}, "provisioner_settings.drivr is not a"),
        ("boot", {"provisioner_defaults": {"ssh": {"user": "x"}}}, "ssh is for the command"),
        (
            "node",
            {"provisioner_settings": {**WHOLE, "secure_boot": {"console": {"command": ["x"]}}}},
            "attends no console",
        ),
        ("subscription", {"subscription_activation_key": "hunter2"}, "subscription_org is requ"),
        ("subscription", {"subscription_password": ""}, "subscription_password should hold a"),
    ],
)
def test_a_wrong_variable_is_refused_by_its_name(role, variables, message):
    with pytest.raises(SettingsError) as refusal:
        node(role, **variables)
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_misspelt_variable_of_a_component_that_the_role_builds_on_is_refused():
    with pytest.raises(settings.SettingsError, match="did you mean repositories_toolkit_url"):
        node("toolkit", repositories_toolkit_ulr="https://mirror.example.com")


def test_the_node_role_says_that_it_ignores_the_other_roles_variables():
    given = {"toolkit_version": "1.17.0"}
    assert settings.ignored_variables("node", given, given.get) == [
        "the role node ignores toolkit_version: put toolkit.version into provisioner_settings"
    ]
    assert settings.ignored_variables("toolkit", given, given.get) == []


@pytest.mark.parametrize(
    ("role", "name", "meant"),
    [("kernel", "kernel_arguments", "kernel_args"), ("toolkit", "toolkit_ver", "toolkit_version")],
)
def test_a_guess_at_a_variables_name_is_warned_of(role, name, meant):
    given = {name: "x", f"{role}_again": True, f"{role}_notes": "the user's own"}
    assert settings.ignored_variables(role, given, given.get) == [
        f"the role {role} ignores {name}: did you mean {meant}?"
    ]
