"""An IMEX domain of two trays, from a bare rack to the removal of its setting."""

import json

import pytest
import yaml

from provisioner.components.imex import actions
from tests.nodes.fleet import slow, until

NODES = ("gpu01", "gpu02")
NODE_LIST = "/etc/nvidia-imex/nodes_config.cfg"
CONFIG = "/etc/nvidia-imex/config.cfg"


def cells(fleet, node="gpu01"):
    matrix = fleet.sh("nvidia-imex-ctl -N", node, check=False).partition("From\\To")[2]
    return [cell for row in matrix.splitlines()[1:3] for cell in row.split()[1:]]


def await_cells(fleet, *expected):
    until(lambda: cells(fleet) == list(expected), 30)


def states(result):
    return [result.node(name)["state"] for name in NODES]


def test_converge_drift_repair_reboot_and_removal(boot):
    fleet = boot(hardware="gb200", count=2)
    first, second = fleet.lab.addresses.values()
    assert states(fleet.apply()) == ["changed", "changed"]
    assert cells(fleet) == cells(fleet, "gpu02") == ["C"] * 4
    assert fleet.sh(f"cat {NODE_LIST}", "gpu02").split() == [first, second]
    assert {name for name in fleet.holds() if "imex" in name or "fabric" in name} == {
        "nvidia-imex-580"
    }
    fleet.sh("test -e /dev/nvidia-caps-imex-channels/channel0")

    # The second runs with the list in another order, and the first would not start at boot.
    daemon = fleet.pid("nvidia-imex")
    fleet.write(NODE_LIST, f"{second}\n{first}\n", "gpu02")
    fleet.sh("systemctl restart nvidia-imex", "gpu02")
    fleet.sh("systemctl disable --no-reload nvidia-imex")
    await_cells(fleet, "C", "!M!", "!M!", "C")
    drifted = fleet.apply(4, allow="safe")
    assert drifted.done() == ["set up IMEX for the next boot"]
    assert f"gpu02 ({second}): another node map" in drifted.finding("imex.peers")["summary"]
    assert "another order" in drifted.finding("imex.nodes", "gpu02")["summary"]
    assert states(fleet.apply(allow="restart")) == ["ok", "changed"]
    assert (cells(fleet), fleet.pid("nvidia-imex")) == (["C"] * 4, daemon)

    fleet.sh("systemctl stop nvidia-imex", "gpu02")
    await_cells(fleet, "C", "R", "I", "I")
    lost = fleet.check(3)
    assert [lost.ids(name) for name in NODES] == [["imex.peers"], ["imex.stopped"]]
    assert f"gpu02 ({second}): not reachable" in lost.finding("imex.peers")["summary"]
    fleet.reboot("gpu02")
    await_cells(fleet, "C", "C", "C", "C")

    # One node is taken out of the domain. The other leaves its daemon to the DRA driver.
    def split(inventory):
        del inventory["defaults"]["imex"]
        inventory["nodes"]["gpu02"]["imex"] = {"domain": "rack-a", "daemon": "dra"}

    fleet.edit(split)
    assert states(fleet.apply(allow="restart")) == ["changed", "changed"]
    assert fleet.sh("systemctl is-enabled nvidia-imex", "gpu02", check=False) == "masked"
    assert [fleet.sh("pgrep -x nvidia-imex", name, check=False) for name in NODES] == ["", ""]
    assert fleet.sh("find /etc /usr/bin -name '*nvidia-imex*' -o -name nodes_config.cfg") == ""
    journal = json.loads(fleet.sh("cat /var/lib/provisioner/journal.json"))
    assert not journal.keys() & {"imex", "installed_for"}

    # The way back from the mask, with a socket as host-managed mode needs, and then its undoing.
    stock = fleet.sh(f"cat {CONFIG}", "gpu02")
    settings = {"IMEX_CMD_UNIX_DOMAIN_PATH": "/etc/nvidia-imex/imex_ctrl.sock"}
    arguments = {"nodes": [first, second], "settings": settings, "daemon": "start", "unmask": True}
    assert fleet.call(actions.run_service, node="gpu02", check=False, **arguments)["changed"]
    fleet.sh("test -S /etc/nvidia-imex/imex_ctrl.sock", "gpu02")
    fleet.call(actions.undo, node="gpu02", retire=True, disown=[], check=False)
    assert fleet.sh(f"cat {CONFIG}", "gpu02") == stock


@pytest.mark.parametrize(
    ("system", "package"),
    [slow("ubuntu-24.04", "nvidia-imex-595"), slow("rocky-9.6", "nvidia-imex")],
)
def test_a_change_of_driver_takes_the_whole_domain(boot, system, package):
    fleet = boot(system, hardware="gb200", count=2)
    fleet.apply()
    fleet.configure(driver={"version": "595"})
    half = fleet.apply(4, "--limit", "gpu01")
    assert "--limit would split" in half.finding("rollout.unit")["summary"]
    assert cells(fleet) == ["C"] * 4

    assert states(fleet.apply()) == ["changed", "changed"]
    assert cells(fleet) == ["C"] * 4
    journal = json.loads(fleet.sh("cat /var/lib/provisioner/journal.json"))
    assert journal["installed_for"]["settings"] == {"imex": [package]}


@pytest.mark.slow
def test_a_hand_built_domain_is_discovered_and_outlives_the_setting(boot):
    fleet = boot(hardware="gb200", count=2)
    first, second = fleet.lab.addresses.values()
    fleet.edit(lambda inventory: inventory["defaults"].pop("imex"))
    fleet.apply()
    for name in NODES:
        fleet.sh("apt-get -qy update; apt-get -qy install nvidia-imex-580", name)
        fleet.write(NODE_LIST, f"# rack 7\n{second}\n{first}\n", name)
        fleet.sh("apt-mark hold nvidia-imex-580; systemctl enable --now nvidia-imex", name)
    await_cells(fleet, "C", "C", "C", "C")
    daemon = fleet.pid("nvidia-imex")

    fleet.inventory.unlink()
    ssh = ("--user", "lab", "--key-file", "id_ed25519", "--known-hosts-file", "known_hosts")
    fleet.run("init", "--discover", first, second, *ssh, expect=0)
    found = yaml.safe_load(fleet.inventory.read_text())["defaults"]["imex"]
    assert found == {"domain": "domain-1", "nodes": [second, first]}

    fleet.configure(imex=found)
    assert states(fleet.check(0)) == ["ok", "ok"]
    fleet.sh("systemctl disable --no-reload nvidia-imex")
    fleet.apply(allow="safe")
    fleet.edit(lambda inventory: inventory["defaults"].pop("imex"))
    fleet.apply(allow="safe")
    assert (cells(fleet), fleet.pid("nvidia-imex")) == (["C"] * 4, daemon)
