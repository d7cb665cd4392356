"""The metrics, and the webhook's memory of what it was told."""

import json
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.compatibility import internals
from tests.compatibility.comparing import differences
from tests.compatibility.releases import every_release, read


@pytest.fixture
def posts(monkeypatch):
    """What a webhook on loopback has received. The recorded inventory names it as $WEBHOOK."""
    received = []

    class Accepting(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Accepting) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("WEBHOOK", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield received
        server.shutdown()


def metrics(path):
    """Each type and each sample. Those that measure time come without their value."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("# HELP")]
    return {re.sub(r"(?<=_seconds) [\d.]+$", "", line) for line in lines}


@every_release
def test_every_metric_keeps_its_name_type_labels_and_value(release, node, run, posts, tmp_path):
    node(release / "nodes/ubuntu-hold-lifted")
    assert run("remediate")["exit"] == 3
    recorded = metrics(release / "monitoring/metrics.prom")
    assert recorded - metrics(tmp_path / "metrics.prom") == set()


@every_release
def test_the_webhook_is_not_told_again_what_it_was_told(release, node, run, posts, tmp_path):
    node(release / "nodes/ubuntu-hold-lifted")
    name = internals.state_name(tmp_path / "inventory.yaml")
    state = Path(os.environ["XDG_STATE_HOME"], "provisioner", f"{name}.json")
    state.parent.mkdir(parents=True)
    shutil.copy(release / "monitoring/webhook-state.json", state)
    assert (run("remediate")["exit"], posts) == (3, [])

    state.unlink()
    run("remediate")
    recorded = [read(release / "monitoring/webhook-post.json")]
    assert list(differences(recorded, posts, wording={"text"})) == []


@every_release
def test_the_state_file_and_the_timer_keep_their_names(release):
    for case in read(release / "monitoring/state-names.json"):
        assert internals.state_name(case["inventory"], case["limit"]) == case["name"]
