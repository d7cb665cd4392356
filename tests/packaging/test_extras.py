"""driver.extras against real apt and Canonical's metadata."""

import pytest

from provisioner.components.driver_extras.probe import LIBRARIES
from provisioner.components.updates.wanted import Updates
from provisioner.model.finding import Disruption
from tests.packaging.test_matrix import COMPUTE, META, PREBUILT
from tests.unit.world import World, ids

BOTH = ["graphics", "video"]
NO_UPDATES = Updates()
STEMS = {"graphics": "libnvidia-gl-", "video": "libnvidia-encode-"}


def planned(node, updates=NO_UPDATES, **driver):
    """The loader finds the libraries of whichever packages are installed."""
    section = node.raw.setdefault("driver_extras", {"added": {}, "outdated_specs": []})
    section["versions"] = {
        library: node.driver() if any(name.startswith(stem) for name in node.real()) else None
        for extra, stem in STEMS.items()
        for library in LIBRARIES[extra]
    }
    return World.plan(node, updates=updates, driver={"source": "distro", **driver})


def applied(node, **driver):
    plan = planned(node, **driver)
    assert not [finding.summary for finding in plan.findings if finding.blocks]
    for change in plan.changes:
        if change.fix.step == "record_extras":
            node.raw["driver_extras"]["added"] = change.fix.added
    node.carry_out(plan)
    return next(change.disruption for change in plan.changes if change.fix.step == "transact")


@pytest.fixture
def compute(node):
    return node().install([*COMPUTE.split(), PREBUILT], "580.126.09")


def test_they_come_at_the_installed_version_and_go_again_without_a_reboot(compute):
    before = dict(compute.installed)
    assert applied(compute, version="580", extras=BOTH) == Disruption.SAFE
    assert before.items() <= compute.installed.items()
    for stem in ("gl", "common", "encode", "decode"):
        assert compute.installed[f"libnvidia-{stem}-580-server"].startswith("580.126.09-")
        assert f"libnvidia-{stem}-580-server" in compute.held
    assert ids(planned(compute, version="580", extras=BOTH)) == []

    assert applied(compute, version="580") == Disruption.SAFE
    assert {name for name in compute.installed if "580" in name} <= before.keys()
    assert ids(planned(compute, version="580")) == ["driver_extras.record"]


@pytest.mark.parametrize("extras", [["graphics"], []])
def test_a_change_of_branch_takes_them_along_only_while_they_are_wanted(compute, extras):
    applied(compute, version="580", extras=["graphics"])
    applied(compute, version="595", extras=extras)
    found = [name for name in compute.installed if name.startswith("libnvidia-gl-")]
    assert found == ["libnvidia-gl-595-server" for _ in extras]


def test_what_another_package_has_come_to_need_stays(compute):
    applied(compute, version="580.126.20", extras=["graphics"])
    compute.held = set()
    compute.install(["nvidia-driver-580-server-open", META], "580.126.20")
    assert "driver_extras.unwanted" not in ids(planned(compute, version="580"))


def test_what_the_node_had_is_never_ours(node):
    own = node().install([*COMPUTE.split(), PREBUILT, "libnvidia-gl-580-server"], "580.126.09")
    applied(own, version="580", extras=BOTH)
    applied(own, version="580")
    assert "libnvidia-gl-580-server" in own.installed
    assert "libnvidia-encode-580-server" not in own.installed


@pytest.mark.parametrize(("before", "after"), [([], ["graphics"]), (["graphics"], [])])
def test_they_come_or_go_in_a_run_that_updates_the_driver(compute, before, after):
    if before:
        applied(compute, version="580", extras=before)
    updates = Updates(driver=True, kernel=True)
    if after:
        # An update waits until the installed driver is whole.
        applied(compute, updates=updates, version="580", extras=after)
    applied(compute, updates=updates, version="580", extras=after)
    assert compute.driver() == "580.126.20"
    found = [v.split("-")[0] for n, v in compute.installed.items() if n.startswith("libnvidia-gl-")]
    assert found == ["580.126.20" for _ in after]
