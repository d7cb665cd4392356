"""Sick GPUs on the page in real Chromium, and in the alerts as real promtool evaluates them."""

import html
import json
import re
import subprocess
from dataclasses import replace

from lab.promtool import find
from provisioner.model.finding import Finding
from provisioner.plan.plan import Plan
from provisioner.report import page, prometheus
from provisioner.status import compare_gpus
from tests.beds import ROOT, missing
from tests.cases.healthy import merged
from tests.outputs.test_outputs import HOSTILE, chromium
from tests.unit.gpu_nodes import NARROW, REMAP_FAILED, address, assessed, node, reply, xid


def fleet(size):
    """gpu1 has a narrow link, gpu2 is the Operator's, gpu3 needs service, and the rest a reset."""
    bus_only = merged(reply(number=2), {"driver": {"smi": None}})
    bus_only["smi"], bus_only["health"]["smi"] = {"holders": {}}, {}
    statuses = [
        assessed("gpu0", reply(number=0)),
        assessed("gpu1", reply([{}, NARROW, {}, {"product_name": HOSTILE}], number=1)),
        assessed("gpu2", bus_only, driver={"owner": "operator"}),
        assessed("gpu3", reply([{}, {}, REMAP_FAILED, {}], number=3)),
    ]
    for number in range(4, size):
        raw = reply(number=number, log=xid(number % 2, seconds=60 * number))
        statuses.append(assessed(f"gpu{number}", raw))
    compare_gpus(statuses)
    return statuses


def gpu_rows(dom):
    """The style and the cells of each row of the table of GPUs."""
    rows = re.findall(r'<tr class="(\w*)">(.*?)</tr>', dom.partition('<div id="gpus">')[2])
    return [
        [style, *map(html.unescape, re.findall("<td>(.*?)</td>", cells))] for style, cells in rows
    ]


def test_the_page_shows_each_nodes_gpus_and_one_fault_on_many_nodes_once(tmp_path):
    statuses = fleet(200)
    (tmp_path / "fleet.html").write_text(page.html("Fleet", statuses))

    def shown(view):
        text = chromium(tmp_path, "--dump-dom", f"file://{tmp_path}/fleet.html#{view}")
        return text.partition('<script id="data"')[0]

    whole = shown("")
    cards = re.findall(r'<article class="(\w+)">.*?<b>(.*?)</b>(.*?)</article>', whole, re.DOTALL)
    assert cards[0][:2] == ("down", "health.xid")
    assert (cards[0][2].count("a reset is needed"), "196 nodes" in cards[0][2]) == (2, True)
    [ticket] = [each.summary for each in statuses[3].findings if each.id == "health.service"]
    assert all(line in html.unescape(whole) for line in ticket.splitlines())
    assert re.findall('"rowgroup">(\\w+)', whole) == [f"gpu{number}" for number in range(3, 13)]
    assert "and 190 nodes more" in whole

    one_node = shown("q=gpu1")
    [well, odd, _, hostile] = gpu_rows(one_node)
    assert (hostile[2], "<img" in one_node) == (HOSTILE, False)
    assert odd == [
        "noted",
        "0000:27:00.0",
        "NVIDIA A100 80GB PCIe",
        "1650000000101",
        "x8",
        "0",
        "Enabled",
        "300 W",
        "92.00.45.00.03",
        "health.odd_one_out",
    ]
    assert (well[0], well[-1]) == ("", "none")
    by_serial = gpu_rows(shown("q=1650000015101"))
    assert [(row[0], row[-1]) for row in by_serial[:2]] == [("", "none"), ("down", "health.xid")]
    unread = ["noted", address(0), "A100", *["\N{EN DASH}"] * 6, "health.partly_read, not read"]
    assert gpu_rows(shown("q=gpu2"))[0] == unread


def test_a_gpu_adds_few_bytes_to_the_page():
    healthy = assessed("gpu", reply([{}] * 8))
    statuses = [replace(healthy, node=node(f"gpu{number}")) for number in range(1000)]
    assert len(page.html("Fleet", statuses)) < 500 * len(statuses)


def with_finding(status, id):
    return replace(status, plan=Plan((*status.plan.findings, Finding(id, ""))))


def test_the_alerts_fire_for_what_is_down_needs_service_or_is_in_quarantine(tmp_path):
    if not (promtool := find()):
        missing("promtool is not installed: run `make setup`")
    _, odd, operators, serviced, reset = fleet(5)
    # Two findings have one id here, and a node's text must not break out of its label.
    twice = assessed("gpu5", reply(number=5, log=xid(0, 48) + xid(1, 64)))
    forged = Finding("gpus.lost", "", gpus=('"} 1\nup{a="\\',))
    statuses = [
        odd,
        replace(operators, plan=Plan((forged,))),
        with_finding(serviced, "drift.quarantined"),
        with_finding(reset, "drift.quarantine_limit"),
        twice,
    ]
    text = prometheus.text(statuses, 1)
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(samples)) == len(samples)

    def gpu(number, slot):
        return f'node="gpu{number}",gpu="{address(slot)}",serial="165{number:08}{slot:02}"'

    firing = {
        "GpuNodeDown": [f'node="gpu{number}",impact="down"' for number in (2, 3, 4, 5)],
        "GpuDown": [
            'node="gpu2",gpu="___1_up_a___",serial="unknown"',
            *(gpu(3, 2), gpu(4, 0), gpu(5, 0), gpu(5, 1)),
        ],
        "GpuNeedsService": [gpu(3, 2), gpu(5, 1)],
        "GpuQuarantineIncomplete": ['node="gpu4",id="drift.quarantine_limit"'],
        "GpuNodeQuarantined": ['node="gpu3"'],
        "GpuOddOneOut": ['node="gpu1",id="health.odd_one_out"'],
    }
    checks = [
        {
            "expr": f'sum without (alertname, alertstate, severity) (ALERTS{{alertname="{name}"}})',
            "eval_time": "1m",
            "exp_samples": [{"labels": f"{{{labels}}}", "value": 1} for labels in expected],
        }
        for name, expected in firing.items()
    ]
    series = [{"series": name, "values": f"{value} {value}"} for name, value in samples]
    tests = [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]
    rules = [str(ROOT / "docs/alerts.yml")]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": rules, "tests": tests}))
    subprocess.run([promtool, "test", "rules", tmp_path / "test.yml"], check=True)
