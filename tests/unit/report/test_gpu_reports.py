"""What the outputs say of GPUs: their faults, the odd ones out, and the list of them."""

import io
import json
import re
import signal
from dataclasses import replace
from functools import cache

import pytest
from click.testing import CliRunner
from rich.console import Console

from provisioner.cli import main
from provisioner.cli.drift import remediate
from provisioner.cli.nodes import apply as commands
from provisioner.components.facts import parse
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.runner import AnsibleEngine
from provisioner.plan.plan import Plan
from provisioner.report import page, prometheus, webhook
from provisioner.report.terminal import Terminal
from provisioner.status import Status, compare_gpus
from tests.cases.healthy import merged
from tests.unit.gpu_nodes import (
    IDLE,
    MIG,
    NARROW,
    REMAP_FAILED,
    address,
    assessed,
    node,
    reply,
    xid,
)
from tests.unit.report.test_reports import UNHELD, described, posted

__all__ = ["posted"]
ODD = [{}, {}, NARROW, {}]


def shown(statuses, report="check"):
    output = io.StringIO()
    terminal = Terminal(Console(file=output, soft_wrap=True, force_terminal=False))
    if report == "check":
        terminal.findings(statuses, "provisioner apply", "provisioner acknowledge")
    elif report == "plan":
        terminal.plan(statuses, whole=True)
    else:
        terminal.remediated(statuses)
    return [re.sub(r"\s{2,}", "  ", line).strip() for line in output.getvalue().splitlines()]


@cache
def _one_fault_on_each():
    return [
        assessed(f"gpu{number:02}", reply(number=number, log=xid(number % 4, seconds=number * 60)))
        for number in range(1, 13)
    ]


@pytest.mark.parametrize("report", ["check", "plan", "remediate"])
def test_one_fault_on_many_nodes_is_shown_once(report):
    fleet = _one_fault_on_each()
    if report == "remediate":
        fleet = [replace(each, done=each.plan.changes) for each in fleet]
    lines = shown([assessed("a", reply([REMAP_FAILED] * 2)), *fleet], report)
    assert [line for line in lines if "  drifted" in line] == [
        "a  drifted  DOWN",
        "gpu[01:12]  drifted  DOWN",
    ]
    [fault] = [line for line in lines if "health.xid" in line and "see above" not in line]
    assert fault.startswith(f"DOWN  health.xid  on gpu01: GPU {address(1)} has")
    assert any(line.startswith("likewise  11 more nodes") for line in lines)
    if report == "check":
        assert "fix  provisioner apply --limit 'gpu[01:12]' --allow restart" in lines


def test_a_few_nodes_keep_their_own_evidence():
    text = "\n".join(shown(_one_fault_on_each()[:10]))
    assert len(set(re.findall(r"serial \d+", text))) == 10


def test_nodes_are_not_folded_over_a_change_that_is_no_repair_of_a_gpu():
    fleet = []
    for number, status in enumerate(_one_fault_on_each()):
        unheld = replace(UNHELD, fix=replace(UNHELD.fix, hold=(f"package{number}",)))
        fleet.append(replace(status, plan=Plan((*status.plan.findings, unheld))))
    assert len(set(re.findall(r"package\d+", "\n".join(shown(fleet, "plan"))))) == 12


def test_every_ticket_is_whole_and_check_says_how_to_close_it():
    status = assessed("a", reply([REMAP_FAILED] * 8))
    tickets = [each.summary for each in status.findings if each.id == "health.service"]
    assert len(tickets) == 8
    lines, html = shown([status]), page.html("Fleet", [status])
    data = json.loads(re.search(r'application/json">(.*?)</script>', html)[1])
    for ticket in tickets:
        assert all(any(line.endswith(part) for line in lines) for part in ticket.splitlines())
        assert ticket in [each["summary"] for each in described(status)["findings"]]
        assert ["health.service", ticket, "down"] in data["nodes"][0]["findings"]
    assert lines[-4:-2] == [
        "service  have the hardware serviced, and then run:",
        "provisioner acknowledge --limit a --reason TEXT",
    ]
    assert not any("provisioner apply" in line for line in lines)


def test_the_hints_tell_apart_two_findings_with_one_id():
    lines = shown([assessed("a", reply(log=xid(0, 64) + xid(1, 48)))])
    assert lines[-8:-2] == [
        f"no fix  apply has no repair for health.service, health.xid of {address(0)}",
        "see `provisioner explain ID`",
        f"partial fix  for health.xid of {address(1)} only:",
        "provisioner apply --limit a --allow restart",
        "service  have the hardware serviced, and then run:",
        "provisioner acknowledge --limit a --reason TEXT",
    ]


def test_a_fault_that_a_reset_may_mend_is_not_to_be_acknowledged():
    lines = shown([assessed("a", reply(log=xid(1)))])
    assert lines[-3] == "fix  provisioner apply --limit a --allow restart"


def test_json_lists_each_gpu_with_the_findings_that_name_it():
    status = assessed("a", reply([{"nvlinks": 12}, NARROW | {"nvlinks": 12}], log=xid(1)))
    compare_gpus([status])
    well, sick = described(status)["gpus"]
    assert sick == {
        "address": "0000:27:00.0",
        "model": "NVIDIA A100 80GB PCIe",
        "impact": "down",
        "findings": ["health.xid", "health.odd_one_out"],
        "read": True,
        "serial": "1650000000101",
        "pcie_width": 8,
        "active_nvlinks": 12,
        "ecc_mode": "Enabled",
        "power_limit": 300,
        "vbios": "92.00.45.00.03",
    }
    assert (well["impact"], well["findings"], well["pcie_width"]) == (None, [], 16)


def test_what_is_unread_or_gone_is_listed_as_such():
    def listed(status):
        keys = ("model", "read", "findings")
        return [tuple(gpu[key] for key in keys) for gpu in described(status)["gpus"]]

    bus_only = merged(reply([{}, {}], log=xid(1)), {"driver": {"smi": None}})
    bus_only["smi"], bus_only["health"]["smi"] = {"holders": {}}, {}
    assert listed(assessed("a", bus_only, driver={"owner": "operator"})) == [
        ("A100", False, ["health.partly_read"]),
        ("A100", False, ["health.xid", "health.partly_read"]),
    ]
    hiding = MIG | {"remapped_rows/remapped_row_failure": "N/A"}
    shrunk = merged(reply([hiding]), {"state": {"gpus": [address(0), address(1)]}})
    assert listed(assessed("a", shrunk)) == [
        ("NVIDIA A100 80GB PCIe", True, ["health.partly_read"]),
        (None, False, ["gpus.missing"]),
    ]
    assert listed(Status(node("a"), failure=Failure("connect", "timed out"))) == []


def test_timers_that_share_the_metrics_keep_each_others_gpus(tmp_path):
    class Inventory:
        nodes = {name: node(name) for name in ("gpu01", "gpu02")}  # noqa: RUF012
        managed = tuple(nodes.values())

    path = tmp_path / "metrics.prom"
    for status in _one_fault_on_each()[:2]:
        prometheus.write(path, Inventory, [status], 1, "all")
    assert len(re.findall(r"(?m)^provisioner_gpu_error\{", path.read_text())) == 2


def notifier(tmp_path, posted):
    def news(*replies):
        """The lines below the title that one run over these nodes posts."""
        statuses = [assessed(f"gpu{number}", raw) for number, raw in enumerate(replies, 1)]
        compare_gpus(statuses)
        posted.clear()
        webhook.notify("", "Fleet", statuses, tmp_path / "told")
        return [line for message in posted for line in message.splitlines()[1:]]

    return news


def test_the_webhook_hears_of_a_further_gpu_and_of_service_but_not_of_a_repeat(posted, tmp_path):
    news = notifier(tmp_path, posted)
    first, second = address(0), address(1)
    log = xid(0)
    assert news(reply(log=log)) == [f"DOWN gpu1: drifted (health.xid); GPU {first}"]
    log += xid(0, seconds=300)
    assert news(merged(reply(log=log), {"state": {"now": "2026-12-27T00:00:00Z"}})) == []
    log += xid(1)
    assert news(reply(log=log)) == [f"DOWN gpu1: drifted (health.xid); GPU {first}, {second}"]
    for slot in (0, 1):
        log += xid(slot, 64)
        assert news(reply(log=log)) == [
            f"DOWN gpu1: drifted (health.service, health.xid); GPU {first}, {second}"
        ]
    assert news(reply(log=log)) == []
    assert news(reply()) == ["gpu1: ok"]


def test_the_webhook_has_one_line_for_one_fault_on_many_nodes(posted, tmp_path):
    webhook.notify("", "Fleet", _one_fault_on_each(), tmp_path / "told")
    assert posted == ["Fleet\nDOWN gpu[01:12]: drifted (health.xid); GPUs in all: 12"]


def test_a_state_file_without_gpus_is_no_news(posted, tmp_path):
    (tmp_path / "told").write_text('{"version": 1, "nodes": {"gpu1": "drifted (health.xid)"}}')
    assert notifier(tmp_path, posted)(reply(log=xid(0))) == []


def test_the_webhook_hears_of_an_odd_one_once_however_often_it_idles(posted, tmp_path):
    news = notifier(tmp_path, posted)
    told = ["gpu1: ok, with health.odd_one_out (a PCIe link of x8)"]
    assert news(reply(ODD)) == told
    assert news(reply([gpu | IDLE for gpu in ODD])) == []
    assert news(reply(ODD), reply(number=2)) == []
    assert news(reply()) == []
    assert news(reply(ODD)) == told


def test_a_failed_node_is_not_compared_by_what_it_said_before():
    fleet = [assessed(name, reply([gpu])) for name, gpu in {"a": NARROW, "b": {}}.items()]
    compare_gpus(fleet)
    assert [len(each.findings) for each in fleet] == [1, 0]
    fleet[1].fail(Failure("reboot", "it did not come back"))
    compare_gpus(fleet)
    assert [len(each.findings) for each in fleet] == [0, 0]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command on three nodes, which answer from `run.replies`. Those of `a` are narrow."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the handlers stay pytest's
    monkeypatch.chdir(tmp_path)
    inventory = {
        "defaults": {"driver": {"version": "580"}},
        "nodes": ["a.invalid", "b.invalid", "c.invalid"],
        "drift": {"repair": "safe", "prometheus_file": str(tmp_path / "metrics.prom")},
    }
    (tmp_path / "inventory.yaml").write_text(json.dumps(inventory))

    def answer(self, playbook, hosts, *_, **__):
        return {each.name: Outcome({"probe": command.replies[each.name[0]]}) for each in hosts}

    def command(*argv):
        result = CliRunner().invoke(main, argv, catch_exceptions=False)
        return result.exit_code, result.stdout

    command.replies = {"a": reply([NARROW] * 4), "b": reply(number=2), "c": reply(number=3)}
    monkeypatch.setattr(AnsibleEngine, "run", answer)
    return command


@pytest.mark.parametrize(
    "argv", [["check"], ["plan"], ["plan", "--facts", "saved"], ["apply", "--yes"], ["remediate"]]
)
def test_every_command_warns_of_the_odd_one_and_exits_0(run, argv):
    if "--facts" in argv:
        run("check", "--save-facts", "saved")
    code, text = run(*argv)
    assert (code, text.count("warning health.odd_one_out")) == (0, 1)
    nodes = json.loads(run(*argv, "--json")[1])["nodes"].values()
    assert [[each["id"] for each in own["findings"]] for own in nodes] == [
        ["health.odd_one_out"],
        [],
        [],
    ]


def test_the_page_and_the_metrics_warn_of_the_odd_one(run, tmp_path):
    run("check", "--html", "fleet.html")
    assert "where 8 GPUs like them have" in (tmp_path / "fleet.html").read_text()
    run("remediate")
    sample = 'provisioner_finding{node="a.invalid",id="health.odd_one_out",severity="warning"} 1'
    assert sample in (tmp_path / "metrics.prom").read_text()


def test_check_names_the_inventory_in_its_hint_to_acknowledge(run):
    run.replies["b"] = reply([REMAP_FAILED, {}, {}, {}], number=2)
    code, text = run("check")
    assert (code, text.splitlines()[0]) == (3, "b.invalid  drifted  DOWN")
    assert "provisioner acknowledge -i inventory.yaml --limit b.invalid --reason TEXT\n" in text


def test_the_faults_of_several_nodes_are_acknowledged_only_by_name(run):
    for number, name in enumerate("bc", 2):
        run.replies[name] = reply([REMAP_FAILED, {}, {}, {}], number=number)
    assert run("acknowledge", "--reason", "RMA 4711")[0] == 2
    code, text = run("acknowledge", "--reason", "RMA 4711", "--limit", "b.invalid")
    assert (code, "b.invalid  still reported: health.remap_failure" in text) == (0, True)


@pytest.mark.parametrize("argv", [["apply", "--yes"], ["remediate"]])
def test_the_comparison_is_of_the_fleet_as_the_run_has_left_it(run, monkeypatch, argv):
    def rebooting_b(session, permission):
        """It comes back as narrow as `a`, which makes `c` the odd one without a new probe."""
        raw = reply([NARROW] * 4, number=2)
        session.statuses[1].observe(raw, parse(raw))

    monkeypatch.setattr(commands, "converge", rebooting_b)
    monkeypatch.setattr(remediate, "converge", rebooting_b)
    nodes = json.loads(run(*argv, "--json")[1])["nodes"]
    assert [name for name, own in nodes.items() if own["findings"]] == ["c.invalid"]
