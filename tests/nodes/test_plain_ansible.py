"""The roles under plain ansible-playbook, from a fresh installation outside the checkout."""

import os
import re
import shutil
import subprocess

import pytest

from lab.nodes import ACTIVATION_KEY
from tests.beds import ROOT

pytestmark = pytest.mark.xdist_group("wheel")

WHOLE_NODE = """
- hosts: gpu
  become: true
  roles:
    - role: provisioner.gpu.node
      provisioner_settings: {driver: {version: "580"}, toolkit: {version: "1.20.1"}}
      provisioner_allow: reboot
"""
DRIVER_ALONE = """
- hosts: gpu
  become: true
  roles:
    - role: provisioner.gpu.driver
      driver_version: "580"
      provisioner_allow: reboot
"""
REPOSITORIES = """
- hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.repositories
      provisioner_settings: {driver: {version: "580"}, toolkit: {version: "1.20.1"}}
"""
WITH_A_SECRET = f"""
- hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.subscription
      subscription_activation_key: {ACTIVATION_KEY}
"""
SITE = """
- hosts: gpu
  become: true
  gather_facts: false
  roles:
    - role: provisioner.gpu.site
      site_checks:
        scratch:
          command: [mountpoint, -q, /scratch]
          role: roles/scratch
          vars: {scratch_source: tmpfs, scratch_type: tmpfs, scratch_options: size=8m}
          disruption: safe
"""


def playbook(installed, fleet, play, *argv, expect=0):
    if "\n" in play:
        (fleet.folder / "play.yml").write_text(play)
        play = fleet.folder / "play.yml"
    done = subprocess.run(
        [installed / "ansible-playbook", "-i", fleet.folder / "ansible-hosts.yaml", play, *argv],
        env={**os.environ, **fleet.ansible_environment(), "ANSIBLE_PIPELINING": "true"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        cwd="/",
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def changed(output):
    return int(re.findall(r"changed=(\d+)", output)[-1])


@pytest.mark.parametrize(
    ("play", "age"), [(WHOLE_NODE, "newest"), (DRIVER_ALONE, "oldest")], ids=["node", "driver"]
)
def test_a_play_converges_a_bare_node(boot, installation, play, age):
    fleet, installed = boot(), installation(age)
    before, first_boot = fleet.files(), fleet.boot_id()
    checked = playbook(installed, fleet, play, "--check", "--diff")
    assert changed(checked) > 0
    assert "+blacklist nouveau" in checked
    assert "later: reboot to load driver 580" in checked
    assert (fleet.files() ^ before, fleet.boot_id()) == (set(), first_boot)

    refused = playbook(installed, fleet, play, "-e", "provisioner_allow=restart", expect=2)
    assert "provisioner_allow: reboot" in refused
    assert fleet.boot_id() == first_boot

    playbook(installed, fleet, play)
    assert fleet.smi("driver_version") == ["580.178.04"] * 4
    assert changed(playbook(installed, fleet, play)) == 0

    settings = '{"provisioner_settings": {"driver": {"version": "580"}}}'
    if play == WHOLE_NODE:
        fleet.check(0)
        playbook(installed, fleet, "provisioner.gpu.check", "-e", settings)
    else:
        drift = playbook(installed, fleet, "provisioner.gpu.check", "-e", settings, expect=2)
        assert "hold the GPU stack" in drift
        playbook(
            installed,
            fleet,
            "provisioner.gpu.apply",
            "-e",
            settings,
            "-e",
            "provisioner_allow=restart",
        )
        fleet.check(0)


def test_each_host_keeps_the_order_of_its_own_changes(boot, installation):
    """One host has its repositories already, so its first change is the other's second."""
    fleet, installed = boot(count=2), installation("oldest")
    playbook(installed, fleet, REPOSITORIES, "--limit", "gpu01")
    said = playbook(installed, fleet, WHOLE_NODE, "-e", "provisioner_allow=safe", expect=2)
    for name in ("gpu01", "gpu02"):
        assert fleet.sh("dpkg-query -Wf '${Version}' nvidia-utils-580-server", name), said


def test_a_secret_that_is_given_as_its_value_reaches_no_output(boot, installation):
    fleet = boot("rhel-9.8")
    said = playbook(installation("oldest"), fleet, WITH_A_SECRET, "-vvvv", "--diff")
    assert "org ID: 1234" in fleet.sh("subscription-manager identity")
    assert ACTIVATION_KEY not in said


def test_a_sites_role_runs_from_its_temporary_tasks(boot_converged, installation):
    """Molecule shows the rest of the role, but not under the real program or the oldest Ansible."""
    fleet = boot_converged()
    shutil.copytree(ROOT / "inventories/roles", fleet.folder / "roles")
    playbook(installation("oldest"), fleet, SITE)
    assert "size=8192k" in fleet.sh("findmnt -no OPTIONS /scratch")
