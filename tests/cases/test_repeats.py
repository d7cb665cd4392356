"""A disruption that did not help is not made again, until something changes."""

from dataclasses import replace

import pytest

from provisioner.report.remedies import unchanged
from provisioner.rollout.nodes.memory import Memory
from provisioner.status import Status
from tests.cases.healthy import Replacement, merged, planned

NOT_LOADED = {"driver": {"loaded": None}, "smi": Replacement("exactly", {"holders": {}})}


def status_of(probe, settings=None):
    node, facts, plan = planned(probe, settings)
    return Status(node, facts=facts, plan=plan)


def after_a_useless_reboot():
    """The probe's reply, with what the run left in the journal."""
    status = status_of(NOT_LOADED)
    memory = Memory(status.node)
    memory.disruptions_failed(status.plan.changes, status.plan.findings)
    [attempt] = memory.journal_updates(status, is_persons_run=True)["failed_disruptions"]
    attempts = [{**attempt, "when": "2026-12-01T10:00:00Z"}]
    return merged(NOT_LOADED, {"state": {"failed_disruptions": attempts}})


def roles(status):
    return [change.fix.step for change in status.plan.changes]


def test_the_reboot_is_not_repeated_and_the_node_is_still_down():
    status = status_of(after_a_useless_reboot())
    findings = {finding.id: finding for finding in status.findings}
    assert (roles(status), status.state, status.is_down) == ([], "drifted", True)
    assert "driver.not_loaded at 2026-12-01T10:00:00Z" in findings["rollout.repeated"].summary
    assert Memory(status.node).journal_updates(status, is_persons_run=True) == {}


def test_harmless_repairs_go_on():
    unheld = {
        "packages": {"listing": Replacement("edit", ["hi |nvidia-utils", "ii |nvidia-utils"])}
    }
    assert roles(status_of(merged(after_a_useless_reboot(), unheld))) == ["set_holds"]


@pytest.mark.parametrize(
    ("probe", "settings"),
    [
        ({"packages": {"listing": Replacement("edit", ["6.8.0-90.91+1", "6.8.0-90.91+2"])}}, {}),
        ({}, {"driver": {"flavor": "open"}}),
    ],
)
def test_other_packages_or_settings_permit_another_attempt(probe, settings):
    assert roles(status_of(merged(after_a_useless_reboot(), probe), settings)) == ["reboot"]


def test_another_finding_may_still_have_its_reboot():
    state = after_a_useless_reboot()["state"]
    stale = {"driver": {"loaded": Replacement("edit", ["580.178.04", "580.95.05"])}, "state": state}
    assert roles(status_of(stale)) == ["reboot"]


def test_the_attempt_is_forgotten_once_its_finding_has_gone():
    status = status_of({"state": after_a_useless_reboot()["state"]})
    assert Memory(status.node).journal_updates(status, is_persons_run=False) == {
        "failed_disruptions": []
    }


def test_an_attempt_that_is_kept_keeps_its_time():
    status = status_of(after_a_useless_reboot())
    [earlier] = status.facts.host.journal.failed_disruptions
    gone = replace(earlier, finding="persistence.off", step="set_persistence")
    journal = replace(status.facts.host.journal, failed_disruptions=(earlier, gone))
    status.facts = replace(status.facts, host=replace(status.facts.host, journal=journal))
    news = Memory(status.node).journal_updates(status, is_persons_run=False)
    stored = {"role": "reboot", "finding": "driver.not_loaded", "situation": earlier.situation}
    assert news == {"failed_disruptions": [stored | {"when": earlier.when}]}


@pytest.mark.parametrize(
    ("known", "count", "recorded"),
    [(0, None, 4), (3, None, 4), (4, None, None), (8, None, None), (8, 8, None), (8, 4, 4)],
)
def test_the_most_gpus_are_remembered_until_the_inventory_accepts_fewer(known, count, recorded):
    addresses = [f"0000:{number:02}:00.0" for number in range(known)]
    status = status_of({"state": {"gpus": addresses}}, {"gpus": {"count": count}})
    news = Memory(status.node).journal_updates(status, is_persons_run=False)
    assert (len(news["gpus"]) if news else None) == recorded


def test_a_node_that_was_right_as_found_has_its_gpus_counted_and_no_other_is_touched():
    no_journal = {"state": {"gpus": [], "recent": [], "intent": None}}
    right = status_of(no_journal)
    updates = Memory(right.node).journal_updates(right, is_persons_run=True)
    assert updates == {"gpus": [gpu.address for gpu in right.facts.gpus.pci]}
    wrong = status_of(merged(NOT_LOADED, no_journal))
    assert Memory(wrong.node).journal_updates(wrong, is_persons_run=True) == {}


def test_apply_says_that_a_reboot_was_withheld_and_not_that_it_has_no_repair():
    rules = [
        ["blacklist", name, "", "/etc/modprobe.d/site.conf:1"] for name in ("nouveau", "nvidia")
    ]
    reason = unchanged(status_of({**NOT_LOADED, "kernel": {"next_boot": {"rules": rules}}}))
    assert reason.reason == "blocked"
    assert reason.findings == ("rollout.reboot_withheld", "driver.blocked")
    assert "until driver.blocked is mended" in reason.summary


def test_a_reboot_is_noted_beforehand_in_the_form_that_prevents_the_next():
    status = status_of(NOT_LOADED)
    attempts = Memory(status.node).reboot_attempts(status.facts, status.plan.changes)
    assert roles(status) == ["reboot"]
    assert roles(status_of(merged(NOT_LOADED, {"state": {"failed_disruptions": attempts}}))) == []
