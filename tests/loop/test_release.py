"""Which nodes `release` holds back, and what `remediate` and `apply` make of a released one."""

import json
from dataclasses import replace

import pytest

from provisioner.cli.release import output
from provisioner.components.release import probe as release_probe
from provisioner.components.release.actions import survey
from provisioner.engine import calls
from provisioner.remote import lease, released
from provisioner.rollout.nodes import locks
from provisioner.rollout.release import released_nodes
from provisioner.rollout.release.releasing import Releaser, exit_code
from provisioner.rollout.schedulers.protocol import Claim, Standing, Unreadable
from tests.loop.fakes import engine
from tests.loop.fakes.machine import NEW, Machine
from tests.loop.remediating import remediate
from tests.loop.test_quarantine import ALWAYS


@pytest.fixture(autouse=True)
def releasable(monkeypatch):
    """Of a fake machine, only holds, guard and journal are ours. tests/remote has the files."""
    usual_reply, usual_probe = engine.FakeEngine._reply, Machine.probe

    def reply(self, machine, call):
        if isinstance(call, calls.SurveyRelease):
            removes = [{"kind": "hold", "name": "driver"}] if machine.has_holds else []
            found = {"obstacle": machine.run(survey.obstacle), "lock": machine.run(lease.current)}
            return {"survey": {"removes": removes, "stays": [], "afterwards": [], **found}}
        if isinstance(call, calls.Release):
            assert machine.run(lease.take, holder=call.holder, replaces=call.replaces)
            machine.has_holds, machine.files = False, {}
            if not call.purge:
                machine.run(released.write, owner="ana", created_files={})
            return {"obstacle": None}
        return usual_reply(self, machine, call)

    def probe(self):
        guard = {"is_written": self.has_holds, "changed": []}
        note = self.run(release_probe.collect)
        return usual_probe(self) | {"automatic_updates": guard, "release": note}

    monkeypatch.setitem(engine._EVENTS, calls.SurveyRelease, "survey")
    monkeypatch.setitem(engine._EVENTS, calls.Release, "release")
    monkeypatch.setattr(engine.FakeEngine, "_reply", reply)
    monkeypatch.setattr(Machine, "probe", probe)


def release(fleet, purge=False, break_lock=False, prompt=lambda: None):
    inventory, identity = fleet.inventory(), fleet.identity(break_lock)
    context = fleet.context(inventory, identity)
    releaser = Releaser(context.engine, identity, context.schedulers, purge)
    releases = releaser.survey(inventory.managed)
    prompt()
    releaser.release(releases)
    return releases


def states(releases):
    return [each.state for each in releases]


@pytest.mark.parametrize("purge", [False, True])
def test_remediate_leaves_a_released_node_alone_until_apply_has_adopted_it(healthy, purge):
    fleet = healthy(drift={"repair": "safe"})
    assert states(release(fleet, purge)) == ["released"]
    assert "was released" in fleet.remediate()["gpu01"].wait_reason.summary
    assert not fleet["gpu01"].has_holds and not fleet["gpu01"].files.get("journal.json")
    assert fleet.apply("safe").states == ["changed"]
    fleet["gpu01"].has_holds = False
    assert fleet.remediate().states == ["changed"]


@pytest.mark.parametrize("purge", [False, True])
def test_an_apply_with_nothing_to_do_ends_a_release(healthy, purge):
    fleet = healthy(drift={"repair": "reboot"}, rollout=dict(ALWAYS), defaults={"pin": False})
    node = fleet.inventory().nodes["gpu01"]
    release(fleet, purge)
    assert fleet.remediate().states == ["ok"]
    assert released_nodes.who_and_when(node)["owner"] == fleet.identity().owner
    assert fleet.apply("safe").states == ["ok"]
    assert fleet["gpu01"].run(released.load) is None
    assert released_nodes.who_and_when(node) is None
    fleet["gpu01"].loaded = NEW
    assert fleet.remediate().states == ["changed"]


def test_an_apply_that_leaves_work_undone_ends_no_release(healthy):
    fleet = healthy(drift={"repair": "safe"}, defaults={"pin": False})
    release(fleet, purge=True)
    fleet["gpu01"].loaded = NEW
    assert fleet.apply("safe").states == ["waiting"]
    assert fleet["gpu01"].files == {}
    assert "was released" in fleet.remediate()["gpu01"].wait_reason.summary


def test_a_pass_removes_the_controllers_note_too(healthy):
    fleet = healthy()
    release(fleet, purge=True)
    assert fleet.apply("safe").states == ["changed"]
    assert released_nodes.who_and_when(fleet.inventory().nodes["gpu01"]) is None


@pytest.mark.parametrize("has_fault", [False, True])
def test_remediate_writes_nothing_on_a_purged_node(healthy, has_fault):
    fleet = healthy(drift={"repair": "safe", "quarantine": True}, defaults={"pin": False})
    fleet.join_kubernetes()
    release(fleet, purge=True)
    if has_fault:
        fleet["gpu01"].health.strike(64, cured_by="reboot")
    remediate(fleet)
    assert fleet["gpu01"].files == {}


def test_remediate_starts_no_journal_to_clear_a_dead_lock_on_a_purged_node(healthy, monkeypatch):
    fleet = healthy(drift={"repair": "safe"})
    release(fleet, purge=True)
    monkeypatch.setattr(locks, "is_stale", lambda run, status: True)
    fleet.remediate()
    assert fleet["gpu01"].files == {}


def test_a_purged_node_is_no_witness_of_anothers_turn(healthy):
    fleet = healthy(2, drift={"repair": "reboot"}, rollout=dict(ALWAYS))
    release(fleet, purge=True)
    fleet.apply("safe", limit=["gpu01"])
    fleet["gpu01"].loaded = NEW
    assert fleet.remediate()["gpu01"].state == "changed"
    assert fleet["gpu02"].files == {}


def test_another_controller_knows_of_a_plain_release(healthy, monkeypatch, tmp_path):
    fleet = healthy(drift={"repair": "safe"})
    release(fleet)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "elsewhere"))
    assert "was released" in fleet.remediate()["gpu01"].wait_reason.summary


def test_a_released_node_is_not_quarantined(healthy):
    fleet = healthy(drift={"quarantine": True})
    fleet.join_kubernetes()
    release(fleet)
    fleet["gpu01"].loaded = NEW
    remediate(fleet)
    assert fleet.api.cordoned == set()


@pytest.mark.parametrize("scheduler", ["join_kubernetes", "join_slurm"])
def test_a_node_that_is_quarantined_even_during_the_question_is_not_released(healthy, scheduler):
    fleet = healthy(2, drift={"quarantine": True})
    getattr(fleet, scheduler)()

    def quarantine():
        fleet["gpu01"].loaded = NEW
        remediate(fleet)

    releases = release(fleet, prompt=quarantine)
    assert (states(releases), exit_code(releases)) == (["waiting", "released"], 4)
    assert "in quarantine" in releases[0].obstacle and fleet["gpu01"].has_holds


class OddScheduler:
    way_back_by_hand = ""

    def __init__(self, standing):
        self.standing, self.quarantines = standing, self

    def read(self):
        if not self.standing:
            raise Unreadable("no answer")
        return {"gpu01": self.standing}


@pytest.mark.parametrize(
    ("standing", "words"),
    [
        (None, "is not known (no answer)"),
        (Standing(claim=Claim(None, {})), "`cluster apply`"),
        (Standing(reserved_by="a run"), "about to quarantine"),
    ],
)
def test_a_node_that_we_may_have_out_of_its_scheduler_is_not_released(healthy, standing, words):
    fleet = healthy()
    fleet.schedulers.append(OddScheduler(standing))
    assert words in release(fleet)[0].obstacle and fleet["gpu01"].has_holds


def test_someone_elses_cordon_is_no_obstacle_and_stays(healthy):
    fleet = healthy()
    fleet.join_kubernetes().nodes["gpu01"]["spec"]["unschedulable"] = True
    assert states(release(fleet)) == ["released"] and fleet.api.cordoned == {"gpu01"}


def test_each_node_is_released_or_not_by_itself(healthy):
    fleet = healthy(5)
    fleet["gpu01"].is_reachable = False
    fleet["gpu02"].run(lease.take, holder={"token": "another", "owner": "bo"})
    fleet["gpu03"].edit_journal(disrupted=True)
    fleet["gpu04"].has_holds = False
    releases = release(fleet)
    assert states(releases) == ["failed", "waiting", "waiting", "ok", "released"]
    assert exit_code(releases) == 1 and fleet["gpu04"].files == {}
    assert "gpu[04:05]" in output.warning(releases, purge=False)
    document = json.loads(json.dumps(output.document(releases, False, {})))
    assert "another run holds it (bo)" in document["nodes"]["gpu02"]["waits_for"]
    assert states(release(fleet, break_lock=True))[1:3] == ["released", "waiting"]


def test_a_controller_that_cannot_note_the_release_makes_none(healthy, tmp_path):
    fleet = healthy()
    (tmp_path / "state").write_text("a file in the folder's place")
    assert states(release(fleet, purge=True)) == ["failed"] and fleet["gpu01"].has_holds


def test_like_nodes_are_shown_once_and_a_nodes_text_stays_text(healthy):
    releases = release(healthy(3))
    odd = replace(releases[2], removes=[{"kind": "file", "name": "/a\ngpu01  \x1b[2Jreleased"}])
    text = "\n".join(output.plan_lines([*releases[:2], odd]))
    assert [line for line in text.splitlines() if line[:1].strip()] == ["gpu[01:02]", "gpu03"]
    assert "\x1b" not in text


def test_dnfs_cache_is_one_line_so_that_nodes_with_different_metadata_are_shown_together(healthy):
    releases = release(healthy(2))
    for each in releases:
        names = ("cuda.solv", f"cuda-4b1d/repodata/{each.node.name}-primary.xml.gz")
        each.removes = [{"kind": "file", "name": f"/var/cache/dnf/provisioner-{n}"} for n in names]
    lines = list(output.plan_lines(releases))
    assert lines[0] == "gpu[01:02]"
    assert sum("/var/cache/dnf/provisioner-*" in line for line in lines) == 1
