"""What is where: each node's versions in the JSON and the metrics, and the census of drivers."""

import pytest

from provisioner.components.node import Node
from provisioner.model.finding import Disruption
from provisioner.plan.planned_versions import planned_versions
from provisioner.report import prometheus
from provisioner.report.census import driver_census
from provisioner.status import Status
from tests.unit.report.test_reports import LOST, described, node
from tests.unit.world import DRIVER, KERNEL, World

OLDER = "580.95.05"


def running(loaded, installed, owner="host"):
    world = World()
    if loaded:
        world.load(loaded)
    if installed:
        world.add_libraries(installed)
    return Status(Node(name="a", driver={"owner": owner}), facts=world.facts())


def test_the_json_has_versions_without_epochs_and_revisions():
    world = World().converged().load(OLDER)
    world.installed["nvidia-fabricmanager-580"] = f"3:{DRIVER}-0ubuntu0.24.04.1"
    assert described(node("a", facts=world.facts()))["versions"] == {
        "os": "ubuntu-24.04",
        "kernel": KERNEL,
        "driver_loaded": OLDER,
        "driver_installed": DRIVER,
        "toolkit": "1.20.1",
        "fabric_manager": DRIVER,
    }


def test_what_a_node_lacks_is_null():
    versions = described(running(None, None))["versions"]
    assert [name for name, version in versions.items() if version] == ["os", "kernel"]


@pytest.mark.parametrize("silent", [node("a", facts=None, failure=LOST), node("a", failure=LOST)])
def test_a_node_that_does_not_answer_has_no_versions_even_if_it_had(silent):
    assert described(silent)["versions"] is None
    assert "provisioner_node_info{" not in prometheus.text([silent], 1)
    assert driver_census([silent]) == "driver: unknown on 1"


def test_the_metric_has_the_loaded_driver_and_a_label_cannot_be_ended():
    world = World(kernel="6.12.43+deb13-cloud-amd64").load(OLDER)
    world.add_libraries()
    world.raw["host"]["os_release"] = "ID=a\\}{\nVERSION_ID=1"
    labels = f'node="a",os="a___-1",kernel="{world.kernel}",driver="{OLDER}",toolkit=""'
    text = prometheus.text([node("a", facts=world.facts())], 1)
    assert f"provisioner_node_info{{{labels}}} 1\n" in text


@pytest.mark.parametrize(
    ("fleet", "line"),
    [
        ({(OLDER, OLDER): 10, (DRIVER, DRIVER): 290}, f"{DRIVER} on 290, {OLDER} on 10"),
        ({(OLDER, OLDER): 6, (OLDER, DRIVER): 4}, f"{OLDER} on 10 (4 with {DRIVER} installed)"),
        ({(OLDER, None): 1}, f"{OLDER} on 1 (1 with none installed)"),
        ({(OLDER, None): 1, (OLDER, DRIVER): 1}, f"{OLDER} on 2 (2 with another installed)"),
        ({(OLDER, None, "operator"): 2}, f"{OLDER} on 2"),
        ({(None, None): 2, (None, DRIVER): 1}, f"none loaded on 3 (1 with {DRIVER} installed)"),
        (
            {(f"580.{n}", f"580.{n or 1}"): 1 for n in range(12)},
            "580.11 on 1, 580.10 on 1, 580.9 on 1, 9 other versions on 9 (1 with 580.1 installed)",
        ),
    ],
)
def test_the_census_is_one_line(fleet, line):
    statuses = [each for kind, count in fleet.items() for each in [running(*kind)] * count]
    assert driver_census(statuses) == f"driver: {line}"


def test_a_reboot_is_planned_to_load_the_installed_driver_only_if_it_is_permitted():
    world = World().converged().load(OLDER)
    facts, plan = world.facts(), world.plan()
    assert planned_versions(facts, plan, Disruption.REBOOT).driver_loaded == DRIVER
    assert planned_versions(facts, plan, Disruption.RESTART).driver_loaded == OLDER
