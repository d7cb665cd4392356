"""--markdown, --reason and the filters of history, as the commands take them."""

import json
from datetime import UTC, datetime, time

import pytest

from provisioner.cli.journal.history_filter import parse_moment
from provisioner.engine.events import Failure, Outcome
from provisioner.rollout.release import released_nodes
from tests.unit.one_node import commands_on_one_node
from tests.unit.world import World

NOW = datetime(2027, 1, 10, 12, tzinfo=UTC)


def entry(day, command="apply", summary="reboot", **more):
    return {
        "started": f"2020-01-{day:02}T23:50:00Z",
        "owner": "ana",
        "command": command,
        "inventory": "0" * 64,
        "outcome": "done",
        "changes": [{"summary": summary, "disruption": "safe"}],
        **more,
    }


ENTRIES = [
    entry(1, reason="CHG-1 new\ndriver"),
    entry(2, "pause", "pause: chg-1 burn-in"),
    entry(3, "acknowledge", "acknowledge: RMA 7"),
    entry(4, summary="hold chg-1", ended="2020-01-05T00:10:00Z"),
    entry(6, reason="CHG-2"),
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    return commands_on_one_node(tmp_path, monkeypatch)


def drifted():
    world = World().converged()
    listing = "\n".join(f"hi |{name}|all|{version}" for name, version in world.installed.items())
    packages = {**world.raw["packages"], "listing": listing}
    return Outcome({"probe": {**world.raw, "packages": packages}})


def test_check_ends_with_the_census(run):
    assert run(drifted(), "check").stdout.endswith("\ndriver: 580.178.04 on 1\n")


@pytest.mark.parametrize("command", ["check", "plan"])
def test_markdown_keeps_the_exit_code_and_names_no_log(run, command):
    lost = Outcome(failure=Failure("connect", "timed out", unreachable=True))
    for outcome, code, word in [(drifted(), 3, "gpus.model"), (lost, 1, "timed out")]:
        result = run(outcome, command, "--markdown")
        assert (result.exit_code, result.stdout[:3]) == (code, "## ")
        assert word in result.stdout and ".log" not in result.stdout


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        (["check", "--markdown", "--json"], "cannot go with --json"),
        (["plan", "--markdown", "--json"], "cannot go with --json"),
        (["plan", "--markdown", "--json", "--facts", "."], "cannot go with --json"),
        (["apply", "--yes", "--reason", " \n"], "--reason: must say why"),
        (["apply", "--yes", "--reason", "x" * 1001], "has 1001 characters, and may have 1000"),
        (["apply", "--yes", "--reason", "\udcff"], "is not text in UTF-8"),
        (["cluster", "apply", "--yes", "--reason", ""], "--reason: must say why"),
        (["history", "--reason", ""], "must have the text"),
        (["history", "--since", "yesterday"], "--since: must be a date such as"),
        (["history", "--since", "1d", "--until", "2d"], "later than --until"),
    ],
)
def test_bad_flags_are_refused_before_a_node_is_contacted(run, argv, complaint):
    result = run(None, *argv)
    assert result.exit_code == 2 and complaint in result.output


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("7d", "2027-01-03T12:00Z"),
        ("365d", "2026-01-10T12:00Z"),
        ("1h30m", "2027-01-10T10:30Z"),
        ("2027-01-02", "2027-01-02T00:00Z"),
        ("2027-01-02T14:00", "2027-01-02T14:00Z"),
        (" 2027-01-02 14:00 utc", "2027-01-02T14:00Z"),
        ("2027-01-02T14:00:05Z", "2027-01-02T14:00:05Z"),
        ("2027-01-02T14:00+01:00", "2027-01-02T13:00Z"),
        ("2027-01-02 14:00:00 -0800", "2027-01-02T22:00Z"),
    ],
)
def test_a_moment_may_be_a_date_a_time_or_a_time_ago(text, moment):
    assert parse_moment(text, NOW, time.min) == datetime.fromisoformat(moment)


@pytest.mark.parametrize(
    "text", ["", "7", "-7d", "1y", "01/02/2027", "2027-02-30", "2027-01-02+02:00", "9" * 30 + "d"]
)
def test_what_is_no_moment_is_not_guessed_at(text):
    with pytest.raises(ValueError, match="must be a date"):
        parse_moment(text, NOW, time.min)


def journal_of(entries):
    return Outcome({"entries": entries, "has_journal": True, "released": None})


@pytest.mark.parametrize(
    ("flags", "days"),
    [
        (["--reason", "chg-1"], [1, 2]),
        (["--reason", "new driver"], [1]),
        (["--reason", "rma"], [3]),
        (["--reason", "pause"], []),
        (["--reason", "chg-1", "--last", "1"], [2]),
        (["--since", "2020-01-02", "--until", "2020-01-03"], [2, 3]),
        (["--since", "2020-01-05", "--until", "2020-01-05"], [4]),
        (["--until", "2020-01-03T00:30+01:00"], [1]),
        (["--since", "7d"], []),
    ],
)
def test_history_filters_before_it_takes_the_last(run, flags, days):
    result = run(journal_of(ENTRIES), "history", "--json", *flags)
    node = json.loads(result.stdout)["nodes"]["a.invalid"]
    assert [int(each["started"][8:10]) for each in node["entries"]] == days
    assert node["recorded"] == len(ENTRIES)


@pytest.mark.parametrize(
    ("entries", "flags", "said"),
    [
        (ENTRIES, ["--last", "1"], "\n    reason: CHG-2\n"),
        (ENTRIES, ["--last", "1", "--reason", "chg"], "the last 1 of 3 entries"),
        (ENTRIES, ["--reason", "none"], "a.invalid  no entry matches, of 5 in its journal\n"),
        (ENTRIES * 40, ["--reason", "none"], "keeps only its last 200 entries"),
        ([], ["--reason", "none"], "a.invalid  its journal has no entry\n"),
    ],
)
def test_history_says_what_it_does_not_show(run, entries, flags, said):
    assert said in run(journal_of(entries), "history", *flags).stdout


def test_history_says_who_released_a_node_or_only_that_it_has_no_journal(run, monkeypatch):
    def history(released, *flags):
        reply = {"entries": [], "has_journal": False, "released": released}
        return run(Outcome(reply), "history", *flags).stdout

    note = {"owner": "ana", "when": "2027-01-02T03:04:05Z"}
    said = "a.invalid  released by ana at 2027-01-02T03:04:05Z; it has no journal\n"
    assert history(None) == "a.invalid  it has no journal\n"
    assert history(note) == said
    assert json.loads(history(note, "--json"))["nodes"]["a.invalid"]["released"] == note
    # Of a purged node, only the controller knows.
    monkeypatch.setattr(released_nodes, "who_and_when", lambda node: note)
    assert history(None) == said
