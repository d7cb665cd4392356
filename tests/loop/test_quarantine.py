"""`remediate` cordons nodes that are down, within its limit, and returns those that are well."""

import itertools
import json
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from provisioner.cluster import assess
from provisioner.cluster.steps import Phase
from provisioner.inventory.errors import InventoryError
from provisioner.model.finding import Finding
from provisioner.remote import lease
from provisioner.rollout.nodes import survey
from tests.loop import test_other_controllers as others
from tests.loop.cluster import Cluster
from tests.loop.conftest import assess_once
from tests.loop.fakes.api_server import refusal
from tests.loop.fakes.history import Killed
from tests.loop.fakes.machine import NEW
from tests.loop.remediating import remediate

ALWAYS = {"window": {"from": "00:00", "to": "00:00"}}
NOTE = "provisioner/quarantine"
PAUSE = {"reason": "a demo", "owner": "ana", "since": "noon"}


@pytest.fixture
def cluster_of(healthy):
    """Makes a fleet in Kubernetes with `drift.quarantine`, whose first nodes are `down`."""

    def make(count=1, down=1, **drift):
        fleet = healthy(count, drift={"quarantine": True, **drift}, rollout=dict(ALWAYS))
        fleet.join_kubernetes()
        for machine in list(fleet)[:down]:
            break_down(machine)
        return fleet

    return make


@pytest.fixture
def mended(cluster_of):
    """gpu01 is in quarantine, and is well again."""
    fleet = cluster_of(2)
    remediate(fleet)
    mend(fleet["gpu01"])
    assert fleet.api.cordoned == {"gpu01"}
    return fleet


def break_down(machine):
    """Its libraries no longer match the loaded driver, which a reboot mends."""
    machine.loaded = NEW


def mend(machine):
    machine.loaded = machine.installed


def annotations(fleet, name="gpu01"):
    return fleet.api.nodes[name]["metadata"]["annotations"]


def told(result, name="gpu01"):
    """What the report says of the node's quarantine."""
    own = [each for each in result[name].findings if "quarantine" in each.summary]
    return "\n".join(f"{finding.id}: {finding.summary}" for finding in own)


def cordon_by_hand(fleet, name="gpu01"):
    item = fleet.api.nodes[name]
    item["spec"]["unschedulable"] = True
    field = {"f:spec": {"f:unschedulable": {}}}
    item["metadata"]["managedFields"] = [{"manager": "kubectl", "fieldsV1": field}]


def uncordon_by_hand(fleet, name="gpu01"):
    del fleet.api.nodes[name]["spec"]["unschedulable"]


def test_a_node_that_is_down_is_cordoned_with_its_finding_and_returned_when_well(cluster_of):
    fleet = cluster_of(2)
    fleet.api.start_pod("gpu01", "trainer")
    result = remediate(fleet)
    assert (fleet.api.cordoned, fleet["gpu01"].jobs) == ({"gpu01"}, ["trainer"])
    assert json.loads(annotations(fleet)[NOTE])["reason"].startswith("driver.mismatch: loaded 595")
    assert annotations(fleet)[others.NO_SCALE_DOWN] == "true"
    assert told(result).startswith("drift.quarantined: in quarantine since 2026-12-26T12:00:00Z")
    assert (result.states, fleet["gpu01"].files) == (["drifted", "ok"], {})
    assert "It stays there, since it is down" in told(remediate(fleet))

    mend(fleet["gpu01"])
    result = remediate(fleet)
    assert (result.exit_code, annotations(fleet), fleet["gpu01"].is_locked) == (0, {}, False)
    assert told(result).startswith("drift.returned")
    assert fleet.history.of("gpu01", "cordon", "evict", "uncordon") == ["cordon", "uncordon"]


def test_one_run_cordons_mends_and_returns(cluster_of):
    fleet = cluster_of(repair="reboot")
    fleet["gpu01"].has_holds = False
    assert remediate(fleet).states == ["changed"]
    events = fleet.history.of("gpu01", "cordon", "set_holds", "reboot", "uncordon")
    assert (events, annotations(fleet)) == (["cordon", "set_holds", "reboot", "uncordon"], {})


def test_a_node_that_goes_down_during_the_repairs_is_cordoned_after_them(cluster_of):
    fleet = cluster_of(2, repair="reboot")
    fleet.history.before("gpu01", "reboot", lambda: break_down(fleet["gpu02"]))
    remediate(fleet)
    assert fleet.api.cordoned == {"gpu02"}


def test_it_needs_neither_the_window_nor_the_consent_of_the_veto(cluster_of):
    fleet = cluster_of(2, down=2, repair="reboot")
    fleet.settings["rollout"]["window"] = {"days": ["mon"]}
    fleet["gpu02"].edit_journal(intent="other settings")
    assert remediate(fleet).held == {"gpu01": "rollout.window", "gpu02": "drift.needs_apply"}
    assert fleet.api.cordoned == {"gpu01", "gpu02"}


def test_without_a_scheduler_the_setting_is_refused(healthy):
    fleet = healthy(drift={"quarantine": True}, rollout={"hooks": {"before": ["true"]}})
    with pytest.raises(InventoryError) as error:
        fleet.inventory()
    [problem] = error.value.problems
    assert (problem.path, "add `cluster`" in problem.message) == ("drift.quarantine", True)


def test_only_selected_nodes_are_cordoned_or_returned(mended):
    break_down(mended["gpu02"])
    remediate(mended, limit=["gpu02"])
    assert mended.api.cordoned == {"gpu01", "gpu02"}
    mend(mended["gpu02"])
    remediate(mended, limit=["gpu01"])
    assert mended.api.cordoned == {"gpu02"}


# What is not quarantined.


def pause(fleet):
    fleet["gpu01"].edit_journal(paused=PAUSE)


def exclude(fleet):
    fleet.settings["nodes"] = {"gpu01": {"kubernetes": {"exclude": True}}}


def lock(fleet):
    holder = {"token": "other", "owner": "ana", "process": ""}
    fleet["gpu01"].run(lease.take, holder=holder)


def switch_off(fleet):
    fleet["gpu01"].is_reachable = False


def add_to_every_plan(monkeypatch, finding):
    def assess_with_it(node, facts):
        plan = assess_once(node, facts)
        return replace(plan, findings=(*plan.findings, finding))

    monkeypatch.setattr(survey, "assess", assess_with_it)


@pytest.mark.parametrize(
    ("prepare", "words"),
    [
        (pause, "it is paused"),
        (exclude, "kubernetes.exclude"),
        (lambda fleet: fleet.api.nodes.clear(), "no scheduler knows it"),
        (lambda fleet: others.kured_locks(fleet.api), "kured"),
        (lambda fleet: others.autoscaler_taints(fleet.api), "Cluster Autoscaler"),
        (lambda fleet: others.operator_begins(fleet.api), "GPU Operator"),
    ],
)
def test_a_node_that_may_not_be_cordoned_is_reported(cluster_of, prepare, words):
    fleet = cluster_of()
    prepare(fleet)
    report = told(remediate(fleet))
    assert report.startswith("drift.not_quarantined") and words in report
    assert not fleet.api.cordoned


def test_no_cordon_sets_off_an_upgrade_by_the_operator_which_would_evict(cluster_of):
    fleet = cluster_of()
    others.metadata(fleet.api)["labels"][others.UPGRADE_STATE] = "upgrade-required"
    assert "about to upgrade" in told(remediate(fleet))
    assert not fleet.api.cordoned


@pytest.mark.parametrize("change", [lock, switch_off, lambda fleet: mend(fleet["gpu01"])])
def test_a_second_look_must_show_that_the_node_is_down(cluster_of, change):
    fleet = cluster_of(2)
    fleet.history.before("gpu02", "probe", lambda: change(fleet))
    assert "a second look" in told(remediate(fleet))
    assert not fleet.api.cordoned


def test_a_node_that_is_down_in_a_turn_is_left_to_it(upgrading):
    fleet = upgrading(drift={"quarantine": True})
    fleet.join_kubernetes()
    seen = []
    fleet.history.before("gpu01", "reboot", lambda: seen.append(remediate(fleet).states))
    assert fleet.apply().states == ["changed"]
    assert (seen, fleet.api.cordoned, annotations(fleet)) == ([["waiting"]], set(), {})


def test_the_cordon_of_a_failed_turn_is_not_taken_over(cluster_of):
    fleet = cluster_of()
    fleet["gpu01"].failing.add("reboot")
    fleet.apply()
    assert "its turn has cordoned it" in told(remediate(fleet))
    assert NOTE not in annotations(fleet)


def test_a_missing_driver_counts_only_on_a_node_that_was_provisioned(cluster_of, monkeypatch):
    fleet = cluster_of(2, down=0)
    fleet["gpu02"].edit_journal(intent="some settings")
    add_to_every_plan(monkeypatch, Finding("driver.missing", "no driver is installed"))
    assert "never been provisioned" in told(remediate(fleet))
    assert fleet.api.cordoned == {"gpu02"}


# What is not returned.


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (switch_off, "it does not answer"),
        (lock, "another run holds it"),
        (pause, "it is paused"),
        (lambda fleet: break_down(fleet["gpu01"]), "it is down"),
        (lambda fleet: fleet["gpu01"].edit_journal(disrupted=True), "its turn is unfinished"),
        (lambda fleet: setattr(fleet["gpu01"], "is_disk_full", True), "a step failed"),
        (lambda fleet: others.kured_locks(fleet.api), "kured"),
        (lambda fleet: others.operator_begins(fleet.api), "GPU Operator"),
    ],
)
def test_what_happens_up_to_the_last_look_keeps_the_node_in_quarantine(mended, change, words):
    mended.history.before("gpu01", "lock", lambda: change(mended))
    for _ in range(2):
        result = remediate(mended)
        assert words in told(result).partition("It stays there")[2]
        assert (mended.api.cordoned, result.exit_code != 0) == ({"gpu01"}, True)


def test_a_node_that_is_not_ready_stays(mended):
    mended.api.make_not_ready("gpu01")
    assert "as ready" in told(remediate(mended))
    assert mended.api.cordoned == {"gpu01"}


@pytest.mark.parametrize("doubt", [{"unknown": True}, {"blocks": True}])
def test_a_node_that_cannot_be_judged_stays_where_it_is(mended, monkeypatch, doubt):
    add_to_every_plan(monkeypatch, Finding("facts.incomplete", "a reading failed", **doubt))
    assert "it cannot be judged (facts.incomplete)" in told(remediate(mended))
    assert mended.api.cordoned == {"gpu01"}


# Other people's cordons, and turns.


def test_anothers_cordon_is_neither_adopted_nor_lifted(cluster_of):
    fleet = cluster_of()
    cordon_by_hand(fleet)
    assert "someone else has cordoned it" in told(remediate(fleet))
    mend(fleet["gpu01"])
    remediate(fleet)
    assert (fleet.api.cordoned, annotations(fleet)) == ({"gpu01"}, {})


def test_a_cordon_that_a_person_has_renewed_is_theirs(mended):
    uncordon_by_hand(mended)
    cordon_by_hand(mended)
    assert told(remediate(mended)) == ""
    assert (mended.api.cordoned, annotations(mended)) == ({"gpu01"}, {})


def test_a_persons_uncordon_lasts_only_with_a_pause(cluster_of):
    fleet = cluster_of()
    remediate(fleet)
    uncordon_by_hand(fleet)
    assert "run `provisioner pause`" in told(remediate(fleet))
    assert fleet.api.cordoned == {"gpu01"}

    uncordon_by_hand(fleet)
    pause(fleet)
    remediate(fleet)
    assert (fleet.api.cordoned, annotations(fleet)) == (set(), {})


def test_apply_mends_the_node_and_says_what_returns_it(cluster_of):
    fleet = cluster_of()
    remediate(fleet)
    marks = dict(annotations(fleet))
    during = []
    fleet.history.before("gpu01", "reboot", lambda: during.append(dict(annotations(fleet))))
    result = fleet.apply()
    assert (result.states, fleet.api.cordoned) == (["changed"], {"gpu01"})
    assert "until `provisioner remediate` finds it well" in told(result)
    # Every release lifts a cordon only if it has the note of a turn, which it never gets.
    assert during == [marks] == [annotations(fleet)]
    assert "provisioner/cordon" not in marks


def test_a_turn_of_cluster_apply_neither_lifts_the_quarantine_nor_loses_its_cordon(mended):
    nodes = mended.api.nodes
    cluster = Cluster(mended)
    cluster.api.nodes = nodes
    # From a machine that has only a kubeconfig, it takes no lock on the node.
    for machine in mended:
        machine.is_reachable = False

    def remediate_meanwhile():
        mended["gpu01"].is_reachable = True
        assert "`cluster apply` has it in a turn" in told(remediate(mended))

    cluster.needs("a layout", Phase.MIG, "gpu01", "restart", action=remediate_meanwhile)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("look", "assess", "assess_node"):
            patch.setattr(assess, name, getattr(cluster, name))
        cluster.apply()
    assert (cluster.ran, cluster.api.cordoned) == (["a layout"], {"gpu01"})


def test_no_turn_begins_between_the_last_look_and_the_uncordon(mended):
    mended["gpu01"].has_persistence = False
    states = []
    mended.history.before("gpu01", "uncordon", lambda: states.extend(mended.apply().states))
    remediate(mended)
    assert (states[0], mended.history.nodes("set_persistence")) == ("waiting", [])


def test_a_turn_that_cordons_after_a_persons_uncordon_has_the_cordon(mended):
    uncordon_by_hand(mended)
    mended["gpu01"].has_persistence = False
    mended["gpu01"].failing.add("set_persistence")
    mended.apply()
    assert "drift.quarantined" not in told(remediate(mended))
    assert (mended.api.cordoned, annotations(mended)[others.NO_SCALE_DOWN]) == ({"gpu01"}, "true")


def test_the_end_of_a_turn_whose_cordon_was_lifted_leaves_the_quarantine_whole(cluster_of):
    fleet = cluster_of()
    fleet["gpu01"].failing.add("reboot")
    fleet.apply()
    uncordon_by_hand(fleet)
    remediate(fleet)
    fleet["gpu01"].failing.clear()
    assert fleet.apply(retry=True).states == ["changed"]
    assert fleet.api.cordoned == {"gpu01"}
    assert annotations(fleet).keys() == {NOTE, others.NO_SCALE_DOWN}


@pytest.mark.parametrize("before", ["true", "false"])
def test_the_autoscalers_annotation_is_left_as_it_was_found(cluster_of, before):
    fleet = cluster_of(repair="reboot")
    annotations(fleet)[others.NO_SCALE_DOWN] = before
    remediate(fleet)
    assert annotations(fleet) == {others.NO_SCALE_DOWN: before}


# Nothing is stranded in silence.


def test_with_the_setting_off_none_begins_and_those_from_before_end_when_well(cluster_of):
    fleet = cluster_of(2)
    remediate(fleet)
    fleet.settings["drift"]["quarantine"] = False
    break_down(fleet["gpu02"])
    assert told(remediate(fleet)).startswith("drift.quarantined")
    assert fleet.api.cordoned == {"gpu01"}
    mend(fleet["gpu01"])
    remediate(fleet)
    assert not fleet.api.cordoned


def test_nodes_that_no_run_will_return_are_named_and_take_no_place(cluster_of):
    fleet = cluster_of(4, down=4, max_nodes=2)
    remediate(fleet)
    fleet.settings["nodes"] = {"gpu01": {"out_of_service": "RMA 4711"}}
    del fleet.machines["gpu02"]
    gone, away = remediate(fleet).keeper.stranded()
    assert gone.startswith("Node gpu02 stays in quarantine for as long as it is not in this")
    assert away.startswith("gpu01 stays in quarantine for as long as it has `out_of_service`")
    assert len(fleet.api.cordoned) == 4


def test_a_cluster_that_cannot_be_read_is_an_error_only_with_the_setting(cluster_of):
    fleet = cluster_of(down=0)
    fleet.api.is_reachable = False
    assert "cannot be reached" in remediate(fleet).keeper.error
    assert "whether it is in quarantine is not known" in told(fleet.apply())
    fleet.settings["drift"]["quarantine"] = False
    assert (remediate(fleet).keeper.error, told(fleet.apply())) == ("", "")


def test_a_refused_cordon_fails_its_node_and_frees_its_place(cluster_of):
    fleet = cluster_of(2, down=2)

    def refuse():
        raise refusal(403, "a webhook denied the request", reason="Forbidden")

    fleet.history.before("gpu01", "cordon", refuse)
    result = remediate(fleet)
    assert told(result).startswith("drift.quarantine_failed") and "denied" in told(result)
    assert (result.exit_code, fleet.api.cordoned, annotations(fleet)) == (1, {"gpu02"}, {})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 2}', "from a newer release"),
        ('{"version": 1, "reason": 5, "since": "", "scale_down": null}', "damaged"),
        ("[", "damaged"),
    ],
)
def test_a_note_that_cannot_be_read_is_reported_and_left(mended, text, words):
    annotations(mended)[NOTE] = text
    assert words in remediate(mended).keeper.error
    assert (mended.api.cordoned, annotations(mended)[NOTE]) == ({"gpu01"}, text)


# The limit.


@pytest.mark.parametrize(("count", "max_nodes", "limit"), [(5, 3, 3), (29, 1, 2)])
def test_a_flood_takes_out_no_more_than_the_limit(cluster_of, count, max_nodes, limit):
    fleet = cluster_of(count, down=4, max_nodes=max_nodes)
    remediate(fleet, limit=["gpu02"])
    for selected in (["gpu01", "gpu03", "gpu04"], ["gpu04"]):
        report = told(remediate(fleet, limit=selected), "gpu04")
        assert report.startswith("drift.quarantine_limit")
        assert f"limit of {limit} is used up by gpu[01:0{limit}]" in report
        assert len(fleet.api.cordoned) == limit


def test_a_place_that_is_freed_is_used_by_the_same_run(mended):
    mended.settings["drift"]["max_nodes"] = 1
    break_down(mended["gpu02"])
    remediate(mended)
    assert mended.api.cordoned == {"gpu02"}


def test_a_fault_of_the_hardware_gets_a_place_first(cluster_of):
    fleet = cluster_of(2, max_nodes=1)
    fleet["gpu02"].health.strike("ecc")
    remediate(fleet)
    assert fleet.api.cordoned == {"gpu02"}


def at_request(fleet, number, action):
    """Call `action` just before this request to the API server. Returns a list that says if so."""
    requests, happened = itertools.count(), []

    def on_request():
        if next(requests) == number:
            happened.append(True)
            action()

    fleet.api.on_request = on_request
    return happened


@pytest.mark.parametrize(
    ("first", "second"), [(["gpu01"], ["gpu02"]), (["gpu01", "gpu02"], ["gpu02", "gpu03"])]
)
def test_a_second_run_at_any_moment_of_the_first_keeps_to_the_limit(cluster_of, first, second):
    for number in itertools.count():
        fleet = cluster_of(3, down=3, max_nodes=len(first))
        happened = at_request(fleet, number, partial(remediate, fleet, limit=second))
        remediate(fleet, limit=first)
        assert len(fleet.api.cordoned) == len(first)
        if not happened:
            break
    assert number > 8


def test_after_a_kill_at_any_request_one_run_fills_the_limit_and_leaves_nothing(cluster_of):
    def kill():
        raise Killed

    for number in itertools.count():
        fleet = cluster_of(3, down=3, max_nodes=2)
        happened = at_request(fleet, number, kill)
        with suppress(Killed):
            remediate(fleet, limit=["gpu03", "gpu02"])
        fleet.api.on_request = lambda: None
        remediate(fleet)
        marked = {name for name in fleet.machines if annotations(fleet, name)}
        assert len(marked) == 2 and marked == fleet.api.cordoned
        if not happened:
            break
    assert number > 8


# The budget.


def test_quarantined_nodes_are_repaired_one_at_a_time_and_hold_back_those_in_service(cluster_of):
    fleet = cluster_of(3, down=2, repair="reboot")
    fleet["gpu03"].has_persistence = False
    result = remediate(fleet)
    assert (result.states, fleet.most_in_turn()) == (["changed", "changed", "waiting"], 1)
    assert "gpu[01:02] (in quarantine)" in result["gpu03"].wait_reason.summary
    assert "is for `remediate` to return" in result["gpu03"].wait_reason.summary
    assert (fleet.api.cordoned, remediate(fleet).exit_code) == (set(), 0)


def test_a_node_that_nothing_mends_holds_back_all_but_the_rest_of_the_quarantine(cluster_of):
    fleet = cluster_of(4, down=2, repair="reboot")
    fleet["gpu01"].after_boot = {"loaded": NEW}
    fleet["gpu04"].has_persistence = False
    assert remediate(fleet).states == ["failed", "changed", "ok", "waiting"]
    break_down(fleet["gpu03"])
    assert remediate(fleet).states[1:] == ["ok", "changed", "waiting"]
    assert (fleet.api.cordoned, fleet["gpu01"].reboots) == ({"gpu01"}, 1)


def test_a_node_that_nothing_mends_is_no_canary_for_the_rest_of_the_quarantine(cluster_of):
    fleet = cluster_of(2, down=2)
    remediate(fleet)
    fleet.settings["rollout"] |= {"soak": "30m"}
    fleet["gpu01"].after_boot = {"loaded": NEW}
    assert fleet.apply().states == ["failed", "changed"]


def test_two_gpus_climb_the_ladder_in_quarantine_and_the_incurable_one_needs_a_person(cluster_of):
    fleet = cluster_of(2, down=0, repair="reboot")
    fleet["gpu01"].health.strike(119, cured_by=None)
    fleet["gpu02"].health.strike(119)
    assert remediate(fleet).states == ["failed", "changed"]
    steps = ("cordon", "reset_gpus", "reboot", "uncordon")
    assert fleet.history.of("gpu01", *steps) == ["cordon", "reset_gpus", "reboot"]
    assert fleet.history.of("gpu02", *steps) == ["cordon", "reset_gpus", "uncordon"]
    assert "health.xid: GPU 0000:17:00.0" in annotations(fleet)[NOTE]

    fleet["gpu01"].health.replace_gpus()
    fleet.acknowledge("gpu01")
    assert "needs `provisioner apply`" in told(remediate(fleet))
    assert fleet.apply().exit_code == 0
    assert (remediate(fleet).exit_code, fleet.api.cordoned) == (0, set())


def test_remediate_goes_on_from_its_own_reset_once_it_may_reboot(cluster_of):
    fleet = cluster_of(down=0, repair="restart")
    fleet["gpu01"].health.strike(119, cured_by="reboot")
    for _ in range(2):
        assert remediate(fleet).held == {"gpu01": "rollout.permission"}
    fleet.settings["drift"]["repair"] = "reboot"
    assert (remediate(fleet).states, fleet.api.cordoned) == (["changed"], set())
    assert fleet.history.of("gpu01", "reset_gpus", "reboot") == ["reset_gpus", "reboot"]


def test_a_reboot_by_hand_does_not_return_a_node_that_needs_service(cluster_of):
    fleet = cluster_of(down=0, repair="report")
    fleet["gpu01"].health.strike(64, cured_by="reboot")
    remediate(fleet)
    fleet["gpu01"].boot()
    assert (remediate(fleet).states, fleet.api.cordoned) == (["drifted"], {"gpu01"})
    fleet.acknowledge("gpu01")
    assert (remediate(fleet).states, fleet.api.cordoned) == (["ok"], set())


def test_the_faults_of_four_gpus_in_a_day_are_not_one_repair_that_does_not_last(cluster_of):
    fleet = cluster_of(down=0, repair="restart")
    for gpu in range(4):
        fleet["gpu01"].health.strike(119, gpu=gpu)
        assert remediate(fleet).states == ["changed"]


def test_a_quarantined_node_that_is_lost_in_its_repair_halts_the_others(cluster_of):
    fleet = cluster_of(2, down=2, repair="reboot")
    fleet["gpu01"].after_boot = {"is_reachable": False}
    for _ in range(2):
        assert remediate(fleet).held == {"gpu02": "rollout.halted"}
    assert (fleet.api.cordoned, fleet["gpu02"].reboots) == ({"gpu01", "gpu02"}, 0)
