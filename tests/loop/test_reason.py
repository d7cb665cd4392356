"""The text of --reason reaches the journal, the cordon, the drain and the hooks."""

import json

import pytest

from tests.loop.test_hook_variables import HOOKS, told

REASON = 'CHG-4711 (Größe) "595"\n: Not responding'


def cordon_notes(fleet):
    """Gets the note on gpu01 as its cordon is about to be lifted."""
    notes = []

    def read():
        annotations = fleet.api.nodes["gpu01"]["metadata"]["annotations"]
        notes.append(json.loads(annotations["provisioner/cordon"]))

    fleet.history.before("gpu01", "uncordon", read)
    return notes


def test_the_journal_the_cordon_and_the_hooks_get_it(upgrading):
    fleet = upgrading(rollout={"hooks": HOOKS})
    fleet.join_kubernetes()
    fleet.reason, notes = REASON, cordon_notes(fleet)
    assert fleet.apply().states == ["changed"]
    assert {entry["reason"] for entry in fleet["gpu01"].journal["entries"]} == {REASON}
    assert [(note["version"], note["reason"]) for note in notes] == [(1, REASON)]
    assert told(fleet, "before") == told(fleet, "after")
    assert told(fleet, "before")["RUN_REASON"] == REASON.replace("\n", " ")


def test_cluster_apply_gives_it_to_the_cordon_and_the_hooks(cluster):
    cluster.needs_layouts()
    cluster.fleet.reason, notes = "CHG-1", cordon_notes(cluster.fleet)
    assert cluster.apply(limit=["gpu01"], hooks=HOOKS).exit_code == 0
    assert notes[0]["reason"] == told(cluster.fleet, "after")["RUN_REASON"] == "CHG-1"


@pytest.mark.parametrize("later_reason", ["", "CHG-2"])
def test_a_drain_with_a_reason_is_ours_to_a_run_with_another(upgrading, later_reason):
    fleet = upgrading(rollout={"hooks": HOOKS})
    slurm = fleet.join_slurm()
    fleet.reason, fleet["gpu01"].failing = REASON, {"reboot"}
    assert fleet.apply().exit_code == 1
    assert slurm.nodes["gpu01"].reason.endswith(": CHG-4711 [Größe] 595 : Not responding)")

    fleet.reason, fleet["gpu01"].failing = later_reason, set()
    assert fleet.apply(retry=True).exit_code == 0
    assert slurm.takes_jobs("gpu01")
    assert fleet["gpu01"].journal["entries"][-1].get("reason", "") == later_reason
    assert told(fleet, "after")["RUN_REASON"].startswith("CHG-4711")


@pytest.mark.parametrize("addition", [" : bad DIMM", " and a bad DIMM (slot 3)"])
def test_anothers_addition_makes_the_drain_theirs(upgrading, addition):
    fleet = upgrading()
    slurm = fleet.join_slurm()
    fleet.reason = "CHG-1 (unclosed"

    def add():
        slurm.update("gpu01", "DRAIN", slurm.nodes["gpu01"].reason + addition)

    fleet.history.before("gpu01", "reboot", add)
    assert fleet.apply().states == ["changed"]
    assert not slurm.takes_jobs("gpu01")
