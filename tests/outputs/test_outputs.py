"""The page in real Chromium, the metrics in real promtool, and the webhook."""

import json
import re
import shutil
import subprocess
import time

import pytest

from lab.kubernetes import web
from lab.promtool import find
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.report import page, prometheus, webhook
from provisioner.status import Status
from tests.beds import ROOT, missing
from tests.unit.world import NEWER, World

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- @SCRIPT@'


def fleet(size):
    worlds = [World().converged() for _ in range(4)]
    worlds[1].held.clear()
    worlds[2].load("580.95.05")
    worlds[3].add_kernel(NEWER)
    kinds = [
        {"facts": w.facts(), "plan": w.plan(driver={"owner": "external"}, pin=True)} for w in worlds
    ]
    kinds.append({"failure": Failure("connect", "Connection timed out", unreachable=True)})
    odd = {7: 1, 8: 1, 9: 1, 10: 1, 41: 2, 63: 3, 64: 3, 90: 4}
    return [Status(Node(name=f"gpu{n:04}"), **kinds[odd.get(n % 97, 0)]) for n in range(size)]


def chromium(folder, *argv):
    if not (program := shutil.which("chromium")):
        missing("chromium is not installed")
    options = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={folder}/profile"]
    options += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    return subprocess.run(
        [program, *options, *argv], capture_output=True, text=True, timeout=120
    ).stdout


def test_the_page_searches_and_filters_5000_nodes_and_shows_text_as_text(tmp_path):
    statuses = fleet(5000)
    statuses[3] = Status(Node(name="odd"), failure=Failure("connect", HOSTILE))
    (tmp_path / "fleet.html").write_text(page.html("Fleet", statuses))

    def shown(view):
        text = chromium(tmp_path, "--dump-dom", f"file://{tmp_path}/fleet.html#{view}")
        return text.partition('<script id="data"')[0]

    whole = shown("")
    assert (whole.count("<i class="), "<img" in whole, "&lt;img src=x" in whole) == (
        5000,
        False,
        True,
    )
    assert "<title>Fleet</title>" in whole
    kinds = re.findall('<article class="(.*?)"', whole)
    assert list(dict.fromkeys(kinds)) == ["down", "failure", "at_risk"]
    down = [f"{status.name}: drifted, down" for status in statuses[41::97]]
    assert re.findall('title="(.*?)"', shown("state=down")) == down
    lost = sum(status.state == "unreachable" for status in statuses)
    assert re.findall('<i class="(.*?)"', shown("state=unreachable")) == ["unreachable"] * lost
    found = shown("q=GPU004+mismatch")
    assert (re.findall('title="(.*?)"', found), "pins.missing" in found) == (
        ["gpu0041: drifted, down"],
        False,
    )


def test_promtool_accepts_the_metrics_and_the_rules(tmp_path):
    if not (promtool := find()):
        missing("promtool is not installed: run `make setup`")
    path = tmp_path / "provisioner.prom"
    path.write_text(prometheus.text(fleet(100), 1.5))
    prometheus.mark_fleet_unknown(path, "inventory-0a1b2c3d")
    text = path.read_text()
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    subprocess.run([promtool, "check", "rules", ROOT / "docs/alerts.yml"], check=True)
    assert 'provisioner_node_state{node="gpu0090",state="unreachable"} 1\n' in text
    assert 'provisioner_finding{node="gpu0007",id="pins.missing",severity="error"} 1\n' in text
    assert abs(float(re.search(r"\n\S+timestamp_seconds (.+)", text)[1]) - time.time()) < 60
    used = set(re.findall(r"provisioner_\w+", (ROOT / "docs/alerts.yml").read_text()))
    assert used <= set(re.findall(r"TYPE (\w+)", text))


def test_the_webhook_hears_of_each_change_once(tmp_path, monkeypatch):
    heard, answers, statuses = [], [500], fleet(12)

    def slack(method, path, headers, body):
        heard.append(json.loads(body)["text"])
        return answers.pop() if answers else 200, "", {}

    with web.serving(slack, tmp_path) as host:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "web.pem"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")

        def notify(statuses):
            webhook.notify(f"https://{host}/token", "<!channel>", statuses, tmp_path / "told")

        notify(statuses[:7])
        with pytest.raises(webhook.WebhookError, match=r"answered 500$"):
            notify(statuses)
        notify(statuses)
        notify(statuses)
        statuses[7].plan = statuses[0].plan
        notify(statuses)
    drifted = "&lt;!channel&gt;\nAT RISK gpu[0007:0010]: drifted (pins.missing)"
    assert heard == [drifted, drifted, "&lt;!channel&gt;\ngpu0007: ok"]
