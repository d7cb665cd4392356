"""A timer whose source of hosts fails."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.cli.drift import remediate
from provisioner.cli.options import Options
from provisioner.inventory.load import load
from provisioner.report import webhook
from tests.unit.sources import answer_with, fail_with, host

INVENTORY = """\
nodes_from: {ansible: hosts}
defaults: {driver: {version: "580"}}
drift: {prometheus_file: fleet.prom, webhook: {env: HOOK}}
"""


@pytest.fixture
def posts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("HOOK", "http://127.0.0.1:1/")
    Path("inventory.yaml").write_text(INVENTORY)
    posts = []
    monkeypatch.setattr(webhook, "_fault_of_post", lambda _, text: posts.append(text) or "")
    return posts


def run(*argv):
    return CliRunner().invoke(main, argv)


def mark(limit):
    label = Options((Path("inventory.yaml"),), limit, False).label
    return f'provisioner_fleet_unknown{{selection="{label}"}} 1'


def publish_a_whole_run(limit):
    options = Options((Path("inventory.yaml"),), limit, False)
    session = SimpleNamespace(inventory=load(*options.inventories), options=options, statuses=[])
    assert remediate._publish(session, 1) == []


def test_an_outage_is_told_once_and_keeps_the_last_metrics(posts, monkeypatch):
    last_run = 'provisioner_node_state{node="a",state="ok"} 1\n'
    Path("fleet.prom").write_text(last_run)
    fail_with(monkeypatch, "it is <away>")
    assert [run("remediate").exit_code for _ in range(2)] == [2, 2]
    assert posts == [
        "provisioner: inventory.yaml\n"
        "No node was checked: inventory.yaml:1: nodes_from.ansible: it is &lt;away&gt;"
    ]
    samples = [line for line in Path("fleet.prom").read_text().splitlines() if line[0] != "#"]
    assert samples == [last_run.strip(), mark(None)]


def test_the_end_of_an_outage_is_told_and_clears_the_metric(posts, monkeypatch):
    fail_with(monkeypatch, "it is away")
    run("remediate")
    answer_with(monkeypatch, {"a": host()})
    for _ in range(2):
        publish_a_whole_run(None)
    assert posts[1:] == ["provisioner: inventory.yaml\nThe inventory can be read again."]
    assert "fleet_unknown" not in Path("fleet.prom").read_text()


def test_timers_that_share_a_file_clear_only_their_own_marks(posts, monkeypatch):
    def marks():
        lines = Path("fleet.prom").read_text().splitlines()
        assert lines.count("# TYPE provisioner_fleet_unknown gauge") == 1
        return {line for line in lines if line.startswith("provisioner_fleet_unknown")}

    fail_with(monkeypatch, "it is away")
    for limit in ("a", "b"):
        run("remediate", "--limit", limit)
    assert marks() == {mark("a"), mark("b")}
    answer_with(monkeypatch, {"a": host()})
    publish_a_whole_run("a")
    publish_a_whole_run(None)
    assert marks() == {mark("b")}


def test_a_group_that_has_left_the_source_is_an_outage_of_its_timer(posts, monkeypatch):
    answer_with(monkeypatch, {"a": host()})
    assert run("remediate", "--limit", "hgx").exit_code == 2
    assert "hgx matches no node or group" in posts[0]


def test_only_an_env_file_excuses_a_source_that_fails_in_the_shell(posts, monkeypatch):
    fail_with(monkeypatch, "it has no token")
    Path("secrets").write_text("TOKEN=1\n")
    Path("more.yaml").write_text("")
    printing = ["schedule", "--every", "1h", "--print", "-i", "inventory.yaml", "-i", "more.yaml"]
    assert run(*printing).exit_code == 2
    units = run(*printing, "--env-file", "secrets").stdout
    assert (
        f'"--inventory={Path.cwd()}/inventory.yaml" "--inventory={Path.cwd()}/more.yaml"' in units
    )
