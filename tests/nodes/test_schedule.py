"""A real systemd timer, on a machine beside the node."""

import json
from datetime import UTC, datetime

from lab import stations
from provisioner.inventory.rollout import DAYS
from tests.nodes.fleet import until

FOLDER = "/root/my lab 100%"
TOOL = f"cd '{FOLDER}'; PYTHONPATH=/usr/lib/python3/dist-packages python3 -m provisioner"


def test_a_timer_mends_what_it_may_and_leaves_a_reboot_for_the_window(boot_converged):
    fleet = boot_converged()
    fleet.sh("apt-mark unhold libnvidia-container1")
    # Without drift.repair it only reports.
    assert fleet.run("remediate", "--json", expect=3).ids() == ["pins.missing"]

    stations.add(fleet.lab)
    closed = {"days": [DAYS[datetime.now(UTC).weekday() - 2]]}
    drift = {"repair": "reboot", "prometheus_file": "/root/fleet.prom"}
    ssh = {"become_password": {"env": "SUDO"}}
    fleet.configure(rollout={"window": closed}, drift=drift, ssh=ssh)
    fleet.copy(fleet.folder, FOLDER, stations.NAME)

    def station(script):
        return fleet.sh(f"{script} 2>&1", stations.NAME, check=False)

    assert "variable SUDO" in station(f"export SUDO=x; {TOOL} schedule --every 2s")
    assert "no schedule" in station(f"{TOOL} schedule --status")
    blacklist = fleet.sh("grep -l nouveau /etc/modprobe.d/*")
    fleet.sh(f"rm {blacklist} /usr/lib/modprobe.d/nvidia-*")
    fleet.unload_driver()
    before = fleet.boot_id()
    assert "is on" in station(
        f"echo SUDO=x > /root/env; {TOOL} schedule --every 2s --env-file /root/env"
    )
    until(lambda: 'id="rollout.window"' in station("cat /root/fleet.prom"))
    assert ("libnvidia-container1" in fleet.holds(), fleet.sh(f"ls {blacklist}")) == (
        True,
        blacklist,
    )
    assert fleet.boot_id() == before
    assert "timer is active" in station(f"{TOOL} schedule --status")
    station(f"{TOOL} schedule --remove")
    assert station("ls /etc/systemd/system/provisioner* 2>/dev/null | cat") == ""
    until(lambda: not station("pgrep -f 'provisioner remedia[t]e'"))

    fleet.configure(rollout={"window": {"days": list(DAYS)}}, drift={"repair": "reboot"})
    assert fleet.run("remediate", "--json", expect=0).done() == ["reboot"]
    entries = json.loads(fleet.run("history", "--json", expect=0).out)["nodes"]["gpu01"]["entries"]
    assert entries[-1]["command"] == "remediate"
