"""Which rung a fault is on, given what the journal says was tried."""

from datetime import datetime, timedelta

import pytest

from provisioner.components.health import verdict, xids
from provisioner.components.health.actions import record as recording
from provisioner.components.health.xids import XidClass
from provisioner.model.reply import FactsError
from provisioner.rollout.turns import keeping_out
from tests.cases.healthy import Replacement, merged
from tests.cases.sick import (
    BOOT_ID,
    FIRST,
    GPUS,
    NOW,
    SECOND,
    WITH_SWITCHES,
    errors,
    only,
    sick,
    steps,
    xid,
)

ECC = {"ecc_errors/volatile/dram_uncorrectable": "2"}
REMAP_FAILURE = {"remapped_rows/remapped_row_failure": "Yes"}


def after(*actions, signal="Xid 48", days_ago=0, serial="1650000000001", boot_id="an earlier boot"):
    record = {}
    when = (datetime.fromisoformat(NOW) - timedelta(days=days_ago)).isoformat()
    for action in actions:
        fault = {"gpu": FIRST, "serial": serial, "signal": signal}
        recording.add_repair(record, action, [fault], boot_id, when)
    return record


@pytest.mark.parametrize("entry", xids.XIDS, ids=lambda entry: str(entry.codes[0]))
def test_each_class_of_xid_starts_on_its_rung(entry):
    plan = sick("".join(xid(code) for code in entry.codes))[2]
    expected = {
        XidClass.NOTICE: ([], []),
        XidClass.APPLICATION: ([], []),
        XidClass.RESET: (["health.xid"], ["reset_gpus"]),
        XidClass.REBOOT: (["health.xid"], ["reboot"]),
        XidClass.SERVICE: (["health.service", "health.xid"], []),
    }
    assert (errors(plan), steps(plan)) == expected[entry.kind]


def test_the_table_agrees_with_nvidia_on_the_common_xids():
    codes = [code for entry in xids.XIDS for code in entry.codes]
    assert len(codes) == len(set(codes))
    for kind, some in {
        XidClass.APPLICATION: (13, 31, 43, 68, 69, 94, 137),
        XidClass.NOTICE: (45, 63, 92, 121),
        XidClass.RESET: (46, 48, 62, 74, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158),
        XidClass.REBOOT: (79,),
        XidClass.SERVICE: (64,),
    }.items():
        assert {xids.BY_CODE[code].kind for code in some} == {kind}


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("GPU Reset Required", ["reset_gpus"]),
        ("Drain and Reset", ["reset_gpus"]),
        ("Drain P2P", ["reset_gpus"]),
        ("Node Reboot Required", ["reboot"]),
        ("None", []),
    ],
)
def test_the_last_recovery_action_in_the_log_is_followed(action, expected):
    first = "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"
    last = f"GPU recovery action changed from 0x2 (Node Reboot Required) to 0x9 ({action})"
    assert steps(sick(xid(154, 1, rest=first) + xid(154, 2, rest=last))[2]) == expected


@pytest.mark.parametrize(("code", "step"), [(20034, "reset_gpus"), (23001, "reboot")])
def test_a_fatal_sxid(code, step):
    plan = sick(
        f"nvidia-nvswitch1: SXid (PCI:0000:06:00.0): {code}, Fatal, Link 48", **WITH_SWITCHES
    )[2]
    assert steps(plan) == [step]
    assert step == "reboot" or plan.changes[0].fix.whole_node


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (after("reset"), ["reboot"]),
        (after("reset", "reboot"), []),
        (after("reboot"), []),
        (after("reset", "reboot", days_ago=6), []),
        (after("reset", "reboot", days_ago=8), ["reset_gpus"]),
        (after("reset", "reboot", signal="Xid 119"), ["reset_gpus"]),
        (after(*["reset"] * 5, signal="Xid 119"), []),
        (after("reset", "reboot", serial="a card that was replaced"), ["reset_gpus"]),
        # The run died between noting its reboot and making it.
        (after("reset", "reboot", boot_id=BOOT_ID), ["reboot"]),
    ],
)
def test_the_next_rung(record, expected):
    plan = sick(xid(48), record=record)[2]
    assert steps(plan) == expected
    assert ("health.service" in errors(plan)) == (not expected)


def test_a_refused_reset_is_quoted():
    record = after("reset")
    recording.note_error(record, "In use by another client")
    summary = only(sick(xid(48), record=record)[2], "health.xid").summary
    assert "failed (In use by another client), so the node needs a reboot" in summary


def test_a_reset_clears_only_the_earlier_lines_of_its_gpu_in_its_boot():
    record = {}
    recording.clear_log(record, [FIRST], BOOT_ID, [1.0, 2.0])
    assert errors(sick(xid(48, 2), record=record)[2]) == []
    assert errors(sick(xid(48, 2) + xid(48, 2.000001), record=record)[2]) == ["health.xid"]
    assert errors(sick(xid(48, 2, SECOND), record=record)[2]) == ["health.xid"]
    record["cleared"]["boot_id"] = "an earlier boot"
    assert errors(sick(xid(48, 2), record=record)[2]) == ["health.xid"]


def test_one_gpu_for_service_does_not_keep_another_from_its_reset():
    plan = sick(xid(48) + xid(48, gpu=SECOND), REMAP_FAILURE)[2]
    (change,) = plan.changes
    assert change.fix.gpus == (SECOND,)


def test_a_referral_has_the_ticket_and_outlasts_the_fault_until_it_is_acknowledged():
    record = after("reset", "reboot")
    node, facts, plan = sick(xid(48), record=record)
    ticket = only(plan, "health.service").summary
    for words in (FIRST, "serial 1650000000001", "A100", "VBIOS 92.", "driver 580.178.04"):
        assert words in ticket
    assert "NVRM: Xid (PCI:0000:17:00): 48" in ticket and "tried: reset at" in ticket

    record["referrals"] = verdict.referrals_to_store(node, facts)
    node, facts, plan = sick(record=record)
    assert only(plan, "health.service").summary == ticket
    assert verdict.referrals_to_store(node, facts) is None
    assert steps(sick(xid(119), record=record)[2]) == []

    node, facts, plan = sick(values={"serial": "1650000000099"}, record=record)
    assert (errors(plan), verdict.referrals_to_store(node, facts)) == ([], [])

    closed = recording.acknowledged(record, "run", [], BOOT_ID, [2.0])
    assert errors(sick(xid(48, 2), record=closed)[2]) == []
    assert steps(sick(xid(48, 3), record=closed)[2]) == ["reset_gpus"]

    # A run that had looked before the acknowledgement writes what it saw.
    closed["referrals"] = record["referrals"]
    assert errors(sick(xid(48, 2), record=closed)[2]) == []


def test_acknowledging_never_hides_what_a_gpu_still_reports():
    node, facts, plan = sick(values=REMAP_FAILURE | ECC)
    assert (errors(plan), steps(plan)) == (
        ["health.ecc", "health.remap_failure", "health.service"],
        [],
    )
    record = recording.acknowledged({}, "run", verdict.lasting_faults(node, facts), BOOT_ID, [])
    plan = sick(values=REMAP_FAILURE | ECC, record=record)[2]
    assert (errors(plan), steps(plan)) == (["health.ecc", "health.remap_failure"], [])


def test_an_ignored_fault_is_neither_repaired_nor_referred():
    ignoring = {"health": {"ignore": ["health.remap_failure", "health.ecc"]}}
    plan = sick(values=REMAP_FAILURE | ECC, settings=ignoring)[2]
    assert (errors(plan), steps(plan), len(plan.findings)) == ([], [], 2)


def test_a_referral_goes_with_the_setting_that_ignores_its_fault():
    node, facts, _ = sick(xid(64))
    record = {"referrals": verdict.referrals_to_store(node, facts)}
    for health in ({"ignore_xids": [64]}, {"ignore": ["health.xid"]}):
        assert errors(sick(xid(64), record=record, settings={"health": health})[2]) == []


@pytest.mark.parametrize(("cause", "expected"), [(95, ["reset_gpus"]), (31, [])])
def test_a_clean_up_stands_in_for_a_cause_that_the_log_has_lost(cause, expected):
    clean_up = xid(45, rest=f"Ch 00000001 caused by previous Xid {cause}")
    assert steps(sick(clean_up + xid(45, 3, rest="Ch 00000002"))[2]) == expected
    assert steps(sick(clean_up, settings={"health": {"ignore_xids": [cause]}})[2]) == []


def test_in_a_storm_every_gpu_keeps_its_serial_in_the_evidence():
    storm = "".join(xid(code, gpu=gpu) for gpu in GPUS for code in (48, 62, 74, 95, 119, 120))
    first, *evidence = only(sick(storm)[2], "health.xid").summary.splitlines()
    assert first.endswith("and 3 more: a reset is needed") and len(evidence) == 6
    assert all(f"serial 165000000000{number}" in "".join(evidence) for number in (1, 2, 3, 4))


def test_a_reset_of_the_whole_node_clears_nothing_that_needs_more():
    record = {}
    recording.clear_log(record, [recording.EVERY_DEVICE], BOOT_ID, [2.0])
    assert errors(sick(xid(48) + xid(119, gpu=SECOND), record=record)[2]) == []
    assert steps(sick(xid(48) + xid(79, gpu=SECOND), record=record)[2]) == ["reboot"]
    assert "health.service" in errors(sick(xid(64, gpu=SECOND), record=record)[2])


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_a_gpu_that_works_while_it_waits_for_service_is_still_repaired_and_referred(
    is_acknowledged,
):
    inforom = {"smi": {"corrupt_inforom": [FIRST]}}
    node, facts, _ = sick(probe=inforom)
    record = {"referrals": verdict.referrals_to_store(node, facts)}
    if is_acknowledged:
        lasting = verdict.lasting_faults(node, facts)
        record = recording.acknowledged(record, "run", lasting, BOOT_ID, [])
    assert steps(sick(xid(119), probe=inforom, record=record)[2]) == ["reset_gpus"]

    for plan, words in (
        (sick(values=REMAP_FAILURE, probe=inforom, record=record)[2], "a failed row remap"),
        (sick(xid(48), probe=inforom, record=record | after("reset", "reboot"))[2], "Xid 48"),
    ):
        (ticket,) = [f for f in plan.findings if f.id == "health.service" and f.is_outage]
        assert words in ticket.headline


def test_gpus_share_a_finding_only_if_their_faults_are_the_same():
    plan = sick(xid(48) + xid(48, gpu=SECOND) + xid(119, gpu=GPUS[2]))[2]
    assert [finding.headline for finding in plan.findings] == [
        f"GPUs {FIRST}, {SECOND} have a double-bit ECC error (Xid 48): a reset is needed",
        f"GPU {GPUS[2]} has a timeout of the GSP (Xid 119): a reset is needed",
    ]


def test_another_xid_on_the_same_gpu_is_new_to_the_gate():
    came_with = keeping_out.symptoms(sick(xid(48))[2].findings)
    assert not keeping_out.is_new(only(sick(xid(48, 9))[2], "health.xid"), came_with)
    assert keeping_out.is_new(only(sick(xid(48) + xid(79))[2], "health.xid"), came_with)


def test_a_reboot_for_one_gpu_first_journals_that_another_needs_service():
    (change,) = sick(xid(64) + xid(79, gpu=SECOND))[2].changes
    after_the_reboot = sick(record={"referrals": change.fix.variables()["referrals"]})[2]
    assert only(after_the_reboot, "health.service").gpus == (FIRST,)


@pytest.mark.parametrize(
    "record", [{"repairs": None}, {"referrals": [{"gpu": FIRST}]}, {"acknowledged": [1]}]
)
def test_a_record_that_was_edited_wrongly_is_named(record):
    with pytest.raises(FactsError, match=r"`health` of .*journal\.json is damaged"):
        sick(record=record)


def on_a_board(active, is_managed=True, settings=None):
    """The findings of health where one GPU of a board has so many of its 12 links."""
    links = {f"GPU-00000000-0000-0000-0000-{n:012}": {"listed": 12, "active": 12} for n in range(4)}
    links["GPU-00000000-0000-0000-0000-000000000000"]["active"] = active
    unit = {"ActiveState": "active" if is_managed else "failed", "LoadState": "loaded"}
    probe = {"health": {"smi": {"nvlinks": links}}, "driver": {"fabric_manager": unit}}
    settings = merged(WITH_SWITCHES["settings"], settings or {})
    plan = sick(probe=probe | WITH_SWITCHES["probe"], settings=settings)[2]
    return [(str(each.impact), bool(each.fix)) for each in plan.findings if each.faults]


def test_the_links_of_a_board_are_judged_once_fabric_manager_has_trained_them():
    declared = {"gpus": {"nvlinks": 12}}
    assert on_a_board(12, settings=declared) == []
    assert on_a_board(10, settings=declared) == [("down", True)]
    assert on_a_board(0, is_managed=False, settings=declared) == []
    assert on_a_board(0) == [("at_risk", False)]
    assert on_a_board(0, settings={"gpus": {"nvlinks": 0}}) == []


def test_a_board_with_a_silent_gpu_is_rebooted_and_not_reset():
    probe = WITH_SWITCHES["probe"] | {
        "health": {"smi": {"gpus": {SECOND: Replacement("without", None)}}}
    }
    assert steps(sick(xid(48), probe=probe, settings=WITH_SWITCHES["settings"])[2]) == ["reboot"]
