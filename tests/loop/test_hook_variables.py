"""Hooks are told what a turn is for, and both are told the same."""

import pytest

from provisioner.rollout.turns.purpose import PURPOSE, Purpose
from tests.loop.fakes.machine import NEW, OLD
from tests.loop.test_units import in_pairs

HOOKS = {
    which: ["sh", "-c", f'env | grep ^PROVISIONER_ > "{which}-$PROVISIONER_NODE"']
    for which in ("before", "after")
}


def told(fleet, which, node="gpu01"):
    lines = (fleet.folder / f"{which}-{node}").read_text().splitlines()
    return dict(line.removeprefix("PROVISIONER_").split("=", 1) for line in lines)


def test_they_get_the_change_and_so_does_a_member_that_has_none(upgrading):
    fleet = upgrading(2)
    in_pairs(fleet, hooks=HOOKS)
    fleet["gpu02"].installed = fleet["gpu02"].loaded = NEW
    kernel = fleet.apply()["gpu01"].facts.boot.running
    changed, drained = told(fleet, "before"), told(fleet, "before", "gpu02")
    assert (changed, drained) == (told(fleet, "after"), told(fleet, "after", "gpu02"))
    wanted = {"DISRUPTION": "reboot", "OLD_DRIVER": OLD, "NEW_DRIVER": NEW, "NEW_KERNEL": kernel}
    assert changed.items() >= (wanted | {"FINDINGS": "driver.version"}).items()
    assert OLD in changed["REASON"] and changed["OLD_TOOLKIT"] == changed["NEW_TOOLKIT"] != ""
    wanted = {"DISRUPTION": "none", "REASON": "the unit pod=a takes one turn", "OLD_DRIVER": NEW}
    assert drained.items() >= wanted.items()


@pytest.mark.parametrize("broken", ["reboot", "after"])
def test_a_later_run_tells_what_the_first_did(upgrading, broken):
    hooks = HOOKS | {"after": ["false"]} if broken == "after" else HOOKS
    fleet = upgrading(rollout={"hooks": hooks})
    fleet["gpu01"].failing = {broken}
    assert fleet.apply().exit_code == 1
    first = told(fleet, "before")
    fleet["gpu01"].failing, fleet.settings["rollout"] = set(), {"hooks": HOOKS}
    assert fleet.apply(retry=True).exit_code == 0
    assert told(fleet, "before") == told(fleet, "after") == first


def test_another_change_is_not_told_as_the_unfinished_one():
    upgrade = Purpose("reboot", old_driver=OLD, new_driver=NEW)
    assert not Purpose("reboot", old_driver=NEW, new_driver=OLD).continues(upgrade)
    assert not upgrade.continues(Purpose("restart", new_driver=NEW))


def test_what_a_journal_holds_stays_one_line_of_text():
    stored = {"reason": "a\0b\n$(c)" + "x" * 5000, "old_driver": 5, "path": "/tmp"}
    variables = Purpose.recorded_in({PURPOSE: stored}).variables()
    assert variables["PROVISIONER_REASON"] == "a b $(c)".ljust(1000, "x")
    assert variables["PROVISIONER_OLD_DRIVER"] == "5" and "PROVISIONER_PATH" not in variables


def test_cluster_apply_tells_them_too(cluster):
    cluster.needs_layouts()
    cluster.api.nodes["gpu01"]["metadata"].setdefault("labels", {})[
        "nvidia.com/cuda.driver-version.full"
    ] = OLD
    assert cluster.apply(limit=["gpu01"], hooks=HOOKS).exit_code == 0
    before = told(cluster.fleet, "before")
    wanted = {"DISRUPTION": "restart", "FINDINGS": "cluster.object", "NEW_DRIVER": OLD}
    assert before.items() >= wanted.items() and before == told(cluster.fleet, "after")
