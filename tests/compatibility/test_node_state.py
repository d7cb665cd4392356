"""The journal and the lock that an earlier release left, and the commands that reach a node."""

import shutil

import yaml

from tests.compatibility.comparing import differences
from tests.compatibility.releases import every_release, read, recorded


def facts_of(release, case):
    return read(release / "nodes" / case / "gpu01.json")


@recorded("nodes/*/commands.json")
def test_commands_give_the_same_exit_codes_and_json(path, node, replay):
    standin = node(path.parent)
    if path.parent.name == "ubuntu-repair-due":
        standin.facts_after_pass = facts_of(path.parents[2], "ubuntu-converged")
    for command in read(path):
        replay(command)


@recorded("nodes/*/journal.json")
def test_the_node_plans_from_its_files_as_it_did(path, node, replay):
    """Holds, a pause, a turn and a lock each show in the plan of one of these."""
    node(path.parent)
    replay({**read(path.with_name("plan.json")), "argv": ["plan", "--json"]})


@recorded("*/**/journal*.json")
def test_a_journal_is_shown_whole_and_written_back_whole(path, node, run):
    release = next(folder for folder in path.parents if (folder / "nodes").is_dir())
    standin, before = node(release / "nodes/ubuntu-converged"), read(path)
    shutil.copy(path, standin.folder / "journal.json")
    shown = run("history", "--json", "--last", "200")["json"]["nodes"]["gpu01"]["entries"]
    assert list(differences(before["entries"], shown, wording=())) == []

    assert run("pause", "--reason", "to have it written")["exit"] == 0
    after = read(standin.folder / "journal.json")
    assert after["entries"].pop()["command"] == "pause"
    before.pop("paused", None)
    assert list(differences(before, after, wording=())) == []


@every_release
def test_remediate_tells_changed_settings_by_the_recorded_intent(release, node, run, tmp_path):
    standin = node(release / "nodes/ubuntu-repair-due")
    standin.facts_after_pass = facts_of(release, "ubuntu-converged")
    inventory = tmp_path / "inventory.yaml"
    as_applied = inventory.read_text()
    edited = yaml.safe_load(as_applied)
    edited["defaults"]["kernel"]["upgrade"] = "never"
    inventory.write_text(yaml.safe_dump(edited))
    findings = run("remediate", "--json")["json"]["nodes"]["gpu01"]["findings"]
    assert "drift.needs_apply" in [finding["id"] for finding in findings]

    inventory.write_text(as_applied)
    assert run("remediate", "--json")["json"]["nodes"]["gpu01"]["state"] == "changed"


@every_release
def test_kernel_arguments_are_still_known_as_ours(release, node):
    standin = node(release / "nodes/ubuntu-converged")
    assert standin.kernel_arguments_of_ours()["args"] == ["hugepages=4"]


@every_release
def test_a_dnf_transaction_that_was_cut_off_is_still_known(release, node):
    standin, path = node(release / "nodes/rocky-bare"), release / "passing/journal-during-dnf.json"
    shutil.copy(path, standin.folder / "journal.json")
    unfinished = [
        f"{name}={version}" for name, version in standin.unfinished_dnf_packages().items()
    ]
    assert unfinished == read(path)["transaction"] != []


@every_release
def test_a_lock_holds_until_it_expires(release, node, run, set_clock):
    case = release / "nodes/ubuntu-locked"
    node(case)
    lock = read(case / "lock.json")
    for seconds, is_held in ((-30, True), (30, False)):
        set_clock(lock["expires"] + seconds)
        findings = run("check", "--json")["json"]["nodes"]["gpu01"]["findings"]
        assert any(lock["owner"] in f["summary"] for f in findings) == is_held


@every_release
def test_a_lock_outlasts_the_reboot_that_it_announced(release, node, set_clock):
    standin = node(release / "nodes/ubuntu-converged")
    lock = read(release / "passing/lock-during-reboot.json")
    shutil.copy(release / "passing/lock-during-reboot.json", standin.folder / "lock.json")
    assert lock["expires"] < lock["back_by"] - 10
    for booted, is_held in ((lock["back_by"] - 10, True), (lock["back_by"] + 10, False)):
        set_clock(booted + 5)
        assert standin.is_locked_after_boot(booted) == is_held
