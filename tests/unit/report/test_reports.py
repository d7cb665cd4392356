"""Reports put what is down first, say what `apply` can do, and bound what a node can print."""

import io
import json
import re
from dataclasses import replace

import pytest
from rich.console import Console

from provisioner.components.boot.fixes import Reboot
from provisioner.components.node import Node
from provisioner.components.pins.fixes import SetHolds
from provisioner.engine.events import Failure, Outcome
from provisioner.model.finding import Disruption, Finding, Impact
from provisioner.plan.plan import Plan
from provisioner.report import documents, page, prometheus, text, webhook
from provisioner.report.terminal import Terminal
from provisioner.status import Status
from tests.unit.one_node import commands_on_one_node
from tests.unit.world import World

FACTS = World().converged().facts()
MODEL = Finding("gpus.model", "has A100, not H100")
UNHELD = Finding("pins.missing", "2 packages can be upgraded", fix=SetHolds(hold=("a", "b")))
MISMATCH = Finding(
    "driver.mismatch", "loaded 1, installed 2", fix=Reboot("", 1), disruption=Disruption.REBOOT
)
FALLEN = Finding("gpus.off_bus", "a GPU has fallen off\nNVRM: Xid 79", gpus=("0000:3b:00.0",))
RUNFILE = Finding("driver.runfile", "it came from a runfile", blocks=True)
NO_PERMISSION = Finding("rollout.permission", "apply again with --allow reboot", waits=True)
LOST = Failure("connect", "timed out", unreachable=True)


def node(name, *findings, **more):
    return Status(Node(name=name), **{"facts": FACTS, **more}, plan=Plan(findings))


def shown(report, statuses, whole=None):
    output = io.StringIO()
    terminal = Terminal(Console(file=output, soft_wrap=True, force_terminal=False), whole=whole)
    if report == "check":
        terminal.findings(statuses, "provisioner apply")
    elif report == "plan":
        terminal.plan(statuses, whole=True)
    else:
        terminal.applied(statuses)
    return [re.sub(r"(?<=\S) {2,}", "  ", line) for line in output.getvalue().splitlines()]


def described(status, applied=False):
    document = documents.nodes([status], lambda each: each.plan.changes, None, applied)
    return json.loads(json.dumps(document))["nodes"][status.name]


@pytest.fixture
def posted(monkeypatch):
    messages = []
    monkeypatch.setattr(webhook, "post", lambda url, message: messages.append(message))
    return messages


@pytest.mark.parametrize("report", ["check", "plan", "apply"])
def test_what_is_down_comes_first_and_is_counted(report):
    fleet = [node("a"), node("b", MODEL), node("c", UNHELD), node("d", facts=None, failure=LOST)]
    lines = shown(report, [*fleet, node("e", MODEL, UNHELD, MISMATCH)])
    headings = [line for line in lines if re.match(r"[a-e]  ", line)]
    assert headings == ["e  drifted  DOWN", "d  unreachable", "c  drifted", "b  drifted", "a  ok"]
    assert lines[1] == "  DOWN  driver.mismatch  loaded 1, installed 2"
    assert "5 nodes: 1 ok, 3 drifted, 1 unreachable; 1 down (e)" in lines


def test_json_has_each_impact_with_the_worst_first():
    ignored = replace(MISMATCH, severity="warning", fix=None)
    result = described(node("a", ignored, MODEL, UNHELD, FALLEN, wait_reason=NO_PERMISSION))
    assert [(f["id"], f["impact"], f["gpus"]) for f in result["findings"]] == [
        ("gpus.off_bus", "down", ["0000:3b:00.0"]),
        ("pins.missing", "at_risk", []),
        ("gpus.model", "drift", []),
        ("driver.mismatch", "down", []),
        ("rollout.permission", "drift", []),
    ]
    assert result["impact"] == "down"
    assert described(node("a", ignored))["impact"] is None


@pytest.mark.parametrize("report", ["check", "plan", "apply"])
def test_a_failed_step_does_not_hide_an_outage(report):
    lines = shown(report, [node("a", UNHELD, FALLEN, failure=Failure("hold", "no room"))])
    assert [line.strip() for line in lines[:5]] == [
        "a  failed  DOWN",
        "DOWN  gpus.off_bus  a GPU has fallen off",
        "NVRM: Xid 79",
        "step  hold",
        "cause  no room",
    ]


def test_the_metric_has_each_nodes_worst_impact():
    failed = node("c", FALLEN, failure=Failure("hold", "no room"))
    metrics = prometheus.text([node("a"), node("b", MODEL, UNHELD), failed], 1)
    samples = re.findall(r'provisioner_node_impact\{node="(.)",impact="(\w+)"\} (\d)', metrics)
    assert len(samples) == 9
    assert [s[:2] for s in samples if s[2] == "1"] == [("b", "at_risk"), ("c", "down")]


def test_the_webhook_leads_with_what_is_down(posted, tmp_path):
    fleet = [node("a", MODEL), node("z", FALLEN, failure=Failure("hold", "no room"))]
    webhook.notify("", "Fleet", fleet, tmp_path / "told")
    assert posted == ["Fleet\nDOWN z: failed (gpus.off_bus)\nDRIFT a: drifted (gpus.model)"]


def test_stored_state_without_impacts_is_no_news_but_a_new_impact_is(posted, tmp_path):
    memory = tmp_path / "told"
    memory.write_text('{"version": 1, "nodes": {"a": "drifted (gpus.model, pins.missing)"}}')
    webhook.notify("", "Fleet", [node("a", UNHELD, MODEL), node("b")], memory)
    assert posted == []
    worse = [node("a", UNHELD, replace(MODEL, impact=Impact.DOWN)), node("b")]
    for _ in range(2):
        webhook.notify("", "Fleet", worse, memory)
    assert posted == ["Fleet\nDOWN a: drifted (gpus.model, pins.missing)"]


def test_the_hint_covers_only_what_apply_repairs():
    def advice(*findings):
        lines = shown("check", [node("a", *findings)])[1:-2]
        return [line.strip() for line in lines if not re.match(r"  [A-Z]| +NVRM", line)]

    no_fix = [
        "no fix  apply has no repair for gpus.off_bus",
        "see `provisioner explain gpus.off_bus`",
    ]
    assert advice(UNHELD, MISMATCH) == ["fix  provisioner apply --limit a --allow reboot"]
    assert advice(FALLEN) == no_fix
    assert advice(UNHELD, FALLEN) == [
        *no_fix,
        "partial fix  for pins.missing only:",
        "provisioner apply --limit a",
    ]
    [blocked, _] = advice(UNHELD, RUNFILE)
    assert blocked.startswith("blocked  apply changes nothing here, because of driver.runfile")
    assert advice(Finding("facts.incomplete", "", blocks=True, unknown=True)) == []
    # This one has no repair of its own, and goes when the kernel's arguments are set.
    assert advice(UNHELD, Finding("iommu.off", "no groups"))[0].startswith("no fix yet  iommu.off")


def test_the_hint_is_partial_when_another_repair_is_withheld():
    withheld = replace(MISMATCH, fix=None, disruption=Disruption.SAFE, fix_was_withheld=True)
    reason = Finding("rollout.reboot_withheld", "no reboot is made", withholding_reason="doomed")
    lines = [line.strip() for line in shown("check", [node("a", UNHELD, withheld, reason)])]
    assert lines[-4:-2] == ["partial fix  for pins.missing only:", "provisioner apply --limit a"]


def test_nodes_that_need_other_permissions_get_their_own_hints():
    busy = replace(UNHELD, disruption=Disruption.RESTART)
    lines = shown("check", [node("a", UNHELD), node("b", busy)])
    assert [line for line in lines if "fix" in line] == [
        "  fix  provisioner apply --limit a",
        "  fix  provisioner apply --limit b --allow restart",
    ]


@pytest.mark.parametrize(
    ("status", "reason", "id", "words"),
    [
        (node("a", UNHELD, RUNFILE), "blocked", "driver.runfile", "blocked by driver.runfile"),
        (
            node("a", MISMATCH, wait_reason=NO_PERMISSION),
            "waiting",
            NO_PERMISSION.id,
            "--allow reboot",
        ),
        (node("a", replace(MODEL, waits=True)), "waiting", "gpus.model", "held back by gpus.model"),
        (node("a", FALLEN), "no_repair", "gpus.off_bus", "no repair for gpus.off_bus"),
    ],
)
def test_an_apply_that_changed_nothing_says_why(status, reason, id, words):
    why = described(status, applied=True)["unchanged"]
    assert (why["reason"], why["findings"], words in why["summary"]) == (reason, [id], True)
    lines = shown("apply", [status, node("b")])
    assert f"  unchanged  {why['summary']}" in lines
    assert lines[-2:] == ["Nothing was changed:", f"  a: {why['summary']}"]
    assert described(status)["unchanged"] is None


def test_the_last_lines_claim_no_more_than_is_known():
    changed = node("b", done=Plan((UNHELD,)).changes)
    assert described(changed, applied=True)["unchanged"] is None
    assert shown("apply", [changed])[-1] == "1 node: 1 changed"
    assert shown("apply", [node("a")])[-1].endswith("everything matches the inventory.")
    assert shown("apply", [node("a", MODEL), changed])[-2] == "Nothing was changed on these:"
    assert shown("apply", [node("a", facts=None, failure=LOST)])[-2] == "Nothing was changed:"
    half_done = node("a", UNHELD, failure=Failure("hold", "no room"))
    assert shown("apply", [half_done])[-2] == "No change was completed:"


def test_what_blocks_a_cluster_is_named_beside_its_nodes():
    whole = node("cluster", Finding("cluster.no_operator", "it is not installed", blocks=True))
    member = node("a", UNHELD)
    assert not any("--limit" in line for line in shown("check", [whole, member], whole))
    assert "GPU work is down across the cluster" in shown("check", [whole, member], whole)[-1]
    document = documents.cluster(whole, [member], lambda each: each.done, applied=True)
    assert document["nodes"]["a"]["unchanged"]["findings"] == ["cluster.no_operator"]


FLOOD = "first\x1b[2J\n" + "b  ok\n" * 50_000 + "x" * 500_000 + "\u202elast"


def test_a_cut_keeps_both_ends_and_leaves_short_text_alone():
    cut = text.bounded(FLOOD)
    assert len(cut) <= text.MAX_CHARACTERS and len(cut.splitlines()) <= text.MAX_LINES
    assert cut.startswith("first\\x1b[2J\n") and cut.endswith("\\u202elast") and "cut" in cut
    at_the_limit = "\n".join(["x" * 99] * text.MAX_LINES)
    assert text.bounded(at_the_limit) == at_the_limit


def is_tame(output):
    return len(output) < 50_000 and "first" in output and not re.search("\x1b|\u202e", output)


def test_f13_no_output_is_flooded_by_a_node(posted, tmp_path):
    loud = replace(UNHELD, summary=FLOOD, observed=FLOOD, fix=SetHolds(hold=(FLOOD,)))
    fleet = [
        node("a", loud, wait_reason=replace(NO_PERMISSION, summary=FLOOD)),
        node(
            "c",
            facts=replace(FACTS, host=replace(FACTS.host, os=FLOOD)),
            failure=Failure("probe the node", FLOOD),
        ),
    ]
    for report in ("check", "plan", "apply"):
        lines = shown(report, fleet)
        assert is_tame("\n".join(lines)) and "b  ok" not in lines, report
    for status in fleet:
        assert is_tame(json.dumps(described(status, applied=True), ensure_ascii=False))
    assert is_tame(page.html("Fleet", fleet))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command on one node, which gives `reply` to every call."""
    command = commands_on_one_node(tmp_path, monkeypatch)
    return lambda reply, *argv: command(Outcome(reply), *argv)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_f13_history_is_not_flooded_by_a_journal(run, options):
    entry = {"started": "", "owner": FLOOD, "inventory": "", "outcome": "done", "changes": []}
    output = run(
        {"entries": [entry], "has_journal": True, "released": None}, "history", *options
    ).stdout
    assert is_tame(output) and "b  ok" not in output.splitlines()


def test_apply_itself_says_that_it_has_no_repair(run):
    world = World().converged()
    listing = "\n".join(f"hi |{name}|all|{version}" for name, version in world.installed.items())
    reply = {"probe": {**world.raw, "packages": {**world.raw["packages"], "listing": listing}}}
    result = run(reply, "apply", "--yes")
    assert result.exit_code == 3
    assert result.stdout.endswith("  a.invalid: the tool has no repair for gpus.model\n")
    document = json.loads(run(reply, "apply", "--yes", "--json").stdout)
    assert document["nodes"]["a.invalid"]["unchanged"]["reason"] == "no_repair"
