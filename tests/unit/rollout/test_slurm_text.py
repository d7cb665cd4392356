"""What Slurm's commands print. The samples are from real clusters, with other addresses."""

from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from provisioner.components.node import Node
from provisioner.components.slurm.probe.syntax import expand
from provisioner.components.slurm.settings import Slurm
from provisioner.rollout.schedulers import slurm_drains as drains
from provisioner.rollout.schedulers.slurm_client import NodeClient, SlurmError
from provisioner.rollout.schedulers.slurm_text import (
    Job,
    SlurmNode,
    parse_jobs,
    parse_nodes,
)

SAMPLES = Path(__file__).with_name("slurm_samples")


def drained(reason, state=("IDLE", "DRAIN")):
    return SlurmNode("n", state, reason, 0, None, None, None)


def test_free_text_in_a_reason_or_a_comment_is_not_taken_for_a_field():
    nodes = parse_nodes("Welcome to the cluster\n" + (SAMPLES / "nodes-24.11.txt").read_text())
    assert list(nodes) == ["gpu01", "gpu02"]
    node = nodes["gpu01"]
    assert node.reason == '"NHC: "a" [x@y] it\'s=$(x)\n   State=IDLE\nNodeName=gpu09 é"'
    assert (node.state, node.gpus, node.resumes_at) == (("MIXED", "DRAIN"), 4, None)
    assert node.slurmd_started == datetime(2026, 12, 31, 5, 9, 47, tzinfo=UTC)


def test_our_drain_is_recognised_in_the_text_of_22_05():
    node = parse_nodes((SAMPLES / "nodes-22.05.txt").read_text())["gpu01"]
    assert drains.is_of_a_turn(node) and node.is_registered and not node.is_busy


@pytest.mark.parametrize("text", ["", "Permission denied\n", "NodeName=gpu01 Arch=x86_64\n"])
def test_what_is_no_list_of_nodes_is_not_taken_for_an_empty_one(text):
    with pytest.raises(ValueError, match=r"no node|no State"):
        parse_nodes(text)


@pytest.mark.parametrize(
    ("gres", "count"),
    [("(null)", 0), ("gpu:8(S:0,1)", 8), ("gpu:a100:2(S:0-1),gpu:1g.10gb:7,shard:32,gpux:3", 9)],
)
def test_gpus_are_counted_over_their_types(gres, count):
    text = f"NodeName=n \n   Gres={gres}\n   State=IDLE \n   BootTime=None SlurmdStartTime=None\n"
    assert parse_nodes(text)["n"].gpus == count


def test_a_job_counts_on_each_of_its_nodes():
    jobs = parse_jobs("job|2|PENDING|N/A|\njob|1_4|RUNNING|2027-01-21T05:11:37|gpu[09-10]\n")
    job = Job("1_4", datetime(2027, 1, 21, 5, 11, 37, tzinfo=UTC))
    assert jobs == {"gpu09": [job], "gpu10": [job]}


def test_a_hostlist_is_expanded():
    names = ["a", "n9", "n10", "n012", "r1-n1", "r1-n3", "r2-n1", "r2-n3"]
    assert expand("a,n[9-10,012],r[1-2]-n[1,3]") == names


def test_any_text_leaves_our_reason_recognisable():
    text = 'a) : "b"\n(c|d\x1b' + "x" * 999
    assert drains.is_of_a_turn(drained(drains.for_turn(text, "") + " : Not responding"))
    reason = drains.for_quarantine(text, datetime(2027, 1, 1, tzinfo=UTC))
    assert drains.quarantine_of(drained(reason)).since == "2027-01-01T00:00:00Z"
    assert reason.isprintable() and len(reason) < 300


@pytest.mark.parametrize("text", ["x" * 1000, "語" * 1000, "a" + "🚀" * 1000, ")\n\0(", '"'])
def test_a_users_reason_leaves_a_drain_ours_and_fits_slurms_accounting(text):
    reason = drains.for_turn("ana@ws, pid 7", text) + " : reboot issued : Not responding"
    assert drains.is_of_a_turn(drained(reason))
    assert reason.isprintable() and len(reason.encode()) <= 255


def test_our_reason_without_the_flag_is_no_drain_of_ours():
    assert not drains.is_of_a_turn(drained(drains.for_turn("ana", ""), state=("DOWN",)))


def client_with(folder):
    settings = Slurm(via="local", bin_folder=str(folder), conf_file="/site/slurm.conf")
    return NodeClient(Node(name="n", slurm=settings), SimpleNamespace(call=lambda calls: {}))


def test_the_users_environment_neither_hides_jobs_nor_shifts_times(tmp_path, monkeypatch):
    squeue = tmp_path / "squeue"
    squeue.write_text(
        "#!/bin/sh\n"
        'echo "job|$SQUEUE_USERS$SLURM_CLUSTERS $TZ $SLURM_TIME_FORMAT $SLURM_CONF'
        '|RUNNING|NONE|n"\n'
    )
    squeue.chmod(0o755)
    for name in ("SQUEUE_USERS", "SLURM_CLUSTERS", "TZ", "SLURM_TIME_FORMAT"):
        monkeypatch.setenv(name, "mine")
    assert client_with(tmp_path).jobs() == [Job(" UTC0 standard /site/slurm.conf", None)]


def test_a_missing_scontrol_is_not_waited_for(tmp_path):
    with pytest.raises(SlurmError, match=r"slurm\.bin_folder") as caught:
        client_with(tmp_path).look()
    assert not caught.value.may_pass
