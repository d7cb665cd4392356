"""DCGM from its installation to its removal."""

import json

from provisioner.adopt import discover
from provisioner.components.facts import parse
from tests.nodes.fleet import until

SCRAPE = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:9400/metrics').read())"


def packages(fleet):
    listing = fleet.sh("dpkg-query -Wf '${db:Status-Status} ${Package}\n'").splitlines()
    prefix = "installed datacenter-gpu-manager-"
    return {line.removeprefix(prefix) for line in listing if line.startswith(prefix)}


def assert_both_answer(fleet, gpus=4):
    assert f"{gpus} GPUs found" in fleet.sh("dcgmi discovery -l")
    assert f'gpu="{gpus - 1}"' in fleet.sh("python3 -", stdin=SCRAPE)


def test_converge_drift_repair_reboot_and_removal(boot_converged):
    fleet = boot_converged()
    stack = fleet.holds()
    # With another toolkit, the transaction takes a turn, which ends in DCGM's own diagnostics.
    settings = {"health": {"diagnostics": 1}, "toolkit": {"version": "1.19.1"}}
    fleet.configure(dcgm={"enabled": True, "exporter": True}, **settings)
    fleet.apply(allow="restart")
    assert fleet.sh("cat /run/lab/dcgmi-runs") == "1"
    assert packages(fleet) == {"4-core", "4-cuda13", "4-proprietary", "exporter"}
    assert fleet.holds() == stack
    assert_both_answer(fleet)
    found = discover.settings(parse(fleet.probe()))
    assert found["dcgm.enabled"] and found["dcgm.exporter"]

    fleet.sh("systemctl stop nvidia-dcgm; systemctl disable --no-reload nvidia-dcgm-exporter")
    exporter = fleet.pid("nvidia-dcgm-exporter")
    done = fleet.apply(allow="safe").done()
    assert done == ["enable nvidia-dcgm-exporter.service; start nvidia-dcgm.service"]
    assert fleet.pid("nvidia-dcgm-exporter") == exporter

    fleet.reboot()
    until(lambda: len(fleet.sh("pgrep -x 'nv-hostengine|dcgm-exporter'", check=False).split()) == 2)
    assert_both_answer(fleet)
    fleet.assert_converged()

    fleet.configure()
    fleet.apply(allow="restart")
    assert packages(fleet) == set()
    assert fleet.sh("pgrep -l 'nv-hostengine|dcgm-exporter'", check=False) == ""
    assert fleet.sh("find /etc/systemd/system -name '*dcgm*'") == ""
    journal = json.loads(fleet.sh("cat /var/lib/provisioner/journal.json"))
    assert not journal.keys() & {"dcgm", "installed_for"}


def test_a_dcgm_that_someone_else_installed_is_added_to_and_outlives_the_setting(boot_converged):
    fleet = boot_converged("rhel-9.8", "hgx-h100")
    fleet.sh("rpm -i --nosignature /srv/mirror/cuda/*/*/datacenter-gpu-manager-4-core-*.rpm")
    fleet.sh("systemctl enable --now nvidia-dcgm")
    engine = fleet.pid("nvidia-dcgm")
    listing = "rpm -qa --qf '%{name} ' 'datacenter-gpu-manager*'"

    fleet.configure(dcgm={"enabled": True, "exporter": True})
    fleet.apply(allow="safe")
    assert len(fleet.sh(listing).split()) == 3
    assert_both_answer(fleet, gpus=8)

    fleet.configure()
    fleet.apply(allow="restart")
    assert fleet.sh(listing) == "datacenter-gpu-manager-4-core"
    assert fleet.pid("nvidia-dcgm") == engine
    assert fleet.sh("systemctl is-enabled nvidia-dcgm") == "enabled"
