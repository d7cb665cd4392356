"""`plan -o` and `apply --plan` with real apt and dnf."""

import json

import pytest

from lab.nodes import ACTIVATION_KEY, ORGANISATION
from tests.nodes import errata
from tests.nodes.fleet import slow, until

JOURNAL = "cat /var/lib/provisioner/journal.json 2>/dev/null || echo {}"
APPLY = ("apply", "--plan", "plan.json", "--allow", "reboot", "--json")


def saved_work(fleet):
    fleet.run("plan", "-o", "plan.json", expect=3)
    [alike] = json.loads((fleet.folder / "plan.json").read_text())["nodes"]
    return alike["work"]


def add_site_check(fleet):
    tasks = fleet.folder / "mend/tasks/main.yml"
    tasks.parent.mkdir(parents=True)
    tasks.write_text("[{ansible.builtin.file: {path: /broken, state: absent}}]")
    check = {"command": ["test", "!", "-e", "/broken"], "role": "./mend", "disruption": "safe"}
    fleet.configure(checks={"whole": check})


def kill_in_the_transaction(fleet):
    """Only the controller dies. The node's transaction is detached, and runs to its end."""
    run = fleet.start(*APPLY, "--limit", "gpu01")
    until(lambda: run.poll() is not None or "owed_packages" in json.loads(fleet.sh(JOURNAL)))
    assert run.poll() is None, run.communicate()
    run.kill()
    run.wait()


@pytest.mark.parametrize(
    ("system", "hardware"), [("ubuntu-24.04", "a100-pcie"), slow("rhel-9.8", "hgx-h100")]
)
def test_a_plan_binds_although_the_mirror_moves_a_node_drifts_and_the_run_is_killed(
    boot, tmp_path, system, hardware
):
    fleet = boot(system, hardware=hardware, count=2)
    uses_dnf = system.startswith("rhel")
    add_site_check(fleet)
    if uses_dnf:
        register = f"register --org {ORGANISATION} --activationkey {ACTIVATION_KEY}"
        for name in fleet.lab.addresses:
            fleet.sh("subscription-manager config --rhsm.manage_repos=1", name)
            fleet.sh(f"subscription-manager {register}", name)
    work = saved_work(fleet)

    (errata.for_rhel if uses_dnf else errata.for_ubuntu)(fleet, tmp_path / "errata")
    assert errata.DRIVER in fleet.run("plan", "--limit", "gpu01", expect=3).out
    fleet.sh("touch /broken", "gpu02")
    untouched = fleet.files("gpu02")

    kill_in_the_transaction(fleet)
    result = fleet.run(*APPLY, expect=4)
    assert result.node("gpu01")["state"] == "changed"
    assert fleet.smi("driver_version")[0] == work["driver"]["new"] != errata.DRIVER
    assert "it would also mend site.whole" in result.finding("plan.stale", "gpu02")["summary"]
    assert fleet.files("gpu02") == untouched

    # What the plan's passes led to was covered. Now that it is finished, nothing new is.
    assert "persistence.off" not in work["findings"]
    assert fleet.smi("persistence_mode")[0] == "Enabled"
    fleet.sh("nvidia-smi -pm 0")
    again = fleet.run(*APPLY, "--limit", "gpu01", expect=4)
    assert "it would also mend persistence.off" in again.finding("plan.stale")["summary"]


@pytest.mark.slow
def test_packages_that_can_be_chosen_only_after_registration_are_covered(boot):
    fleet = boot("rhel-9.8", hardware="hgx-h100")
    work = saved_work(fleet)
    assert (work["packages"], work["later"][0]["installs"]) == ({}, True)
    assert fleet.run(*APPLY, expect=0).node()["state"] == "changed"
