"""Rollouts under a real Slurm, with real jobs."""

import os
import signal

import pytest

from lab.slurm.cluster import LOGIN
from tests.nodes.fleet import EVERYTHING, finish, until
from tests.nodes.slurm_cluster import Cluster

OLD, NEW = "580.178.04", "595.91.07"


def test_an_upgrade_kills_no_job_and_survives_being_killed(boot_converged):
    """gpu01 is busy, gpu02 is busy under someone else's drain, and gpu03 is idle."""
    fleet = boot_converged(count=3, slurm=True)
    cluster = Cluster(fleet)
    jobs = {node: cluster.start_job(node) for node in ("gpu01", "gpu02")}
    cluster.sh("scontrol update NodeName=gpu02 State=DRAIN Reason='fan 3, ticket 4711'")
    foreign = cluster.reason("gpu02")
    first_boots = {node: cluster.booted(node) for node in cluster.nodes}
    # The foreign drain takes one of the two places.
    fleet.configure(driver={"version": "595"}, rollout={"max_unavailable": 2})

    run = fleet.start("apply", *EVERYTHING, start_new_session=True)
    try:
        until(lambda: run.poll() is not None or cluster.state("gpu01") == "draining")
        assert run.poll() is None, run.communicate()
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate()
    assert (cluster.state("gpu03"), cluster.driver_seen_by_a_job("gpu03")) == ("idle", NEW)
    assert cluster.reason("gpu01").startswith("provisioner: ")
    for node, job in jobs.items():
        assert (cluster.job(job), fleet.smi("driver_version", node)[0]) == ("RUNNING", OLD)

    for node in jobs:
        cluster.finish_job(node)
    fleet.apply()
    assert [cluster.job(job) for job in jobs.values()] == ["COMPLETED", "COMPLETED"]
    assert all(cluster.booted(node) > first_boots[node] for node in cluster.nodes)
    assert (cluster.state("gpu02"), cluster.reason("gpu02")) == ("drained", foreign)
    assert fleet.smi("driver_version", "gpu02")[0] == NEW
    assert [cluster.driver_seen_by_a_job(node) for node in ("gpu01", "gpu03")] == [NEW, NEW]


def test_slurm_22_05_drains_and_resumes_a_node_from_a_login_node(boot_converged):
    fleet = boot_converged(slurm=True, slurm_suite="bookworm")
    cluster = Cluster(fleet)
    assert " 22.05." in cluster.sh("scontrol --version")
    first_boot = cluster.booted("gpu01")
    job = cluster.start_job("gpu01")
    fleet.configure(slurm={"via": f"root@{fleet.lab.addresses[LOGIN]}"})
    fleet.sh("rm /usr/bin/scontrol /usr/bin/squeue")
    fleet.unload_driver()

    run = fleet.start("apply", *EVERYTHING, "--reason", 'CHG-4711 (Größe)\n"595" $HOME')
    try:
        until(lambda: run.poll() is not None or cluster.state("gpu01") == "draining")
        assert (run.poll(), cluster.job(job)) == (None, "RUNNING")
        assert ": CHG-4711 [Größe] 595 $HOME)|" in cluster.reason("gpu01")
    finally:
        cluster.finish_job("gpu01")
        finish(run, 0)
    assert (cluster.job(job), cluster.state("gpu01")) == ("COMPLETED", "idle")
    assert cluster.booted("gpu01") > first_boot
    assert cluster.driver_seen_by_a_job("gpu01") == OLD


@pytest.mark.slow
@pytest.mark.parametrize(("system", "count"), [("rocky-9.6", 2), ("ubuntu-22.04", 1)])
def test_bare_nodes_join_the_cluster_once_they_have_a_driver(boot, system, count):
    fleet = boot(system, count=count, slurm=True)
    until(lambda: fleet.sh("systemctl is-active slurmd", check=False) == "failed", 60)
    fleet.apply()
    cluster = Cluster(fleet)
    assert {cluster.driver_seen_by_a_job(node) for node in cluster.nodes} == {OLD}
