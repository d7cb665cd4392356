"""Two sites whose nodes let in only their own execution node."""

import json
import shutil
import subprocess

import pytest
import yaml

from lab import stations
from lab.host import podman
from tests.beds import ROOT
from tests.nodes.fleet import booted, until
from tests.nodes.scratch_check import SCRATCH


@pytest.fixture
def sites(tmp_path, snapshots):
    """Both routes carry the same streams, so one bare node is enough. The other needs a reboot."""
    converged = snapshots.of("ubuntu-24.04", "a100-pcie")
    with (
        booted(tmp_path / "east", snapshot=converged) as east,
        booted(tmp_path / "west") as west,
    ):
        east.unload_driver()
        yield east, west


def test_one_run_converges_both_over_ssh_and_receptor(sites, tmp_path_factory):
    east, west = sites
    addresses, nodes = [stations.add(site.lab) for site in sites], {}
    stations.start_receptor(west.lab, "west")
    folder = tmp_path_factory.mktemp("r")
    west_station = west.lab.container(stations.NAME)
    podman("cp", f"{west_station}:/usr/bin/receptor", folder)
    config = [
        {"node": {"id": "controller", "datadir": str(folder)}},
        {"control-service": {"service": "control", "filename": str(folder / "socket")}},
        {"tcp-peer": {"address": f"{addresses[1]}:{stations.RECEPTOR_PORT}"}},
    ]
    (folder / "receptor.yml").write_text(json.dumps(config))
    routes = [
        {"ssh": f"root@{addresses[0]}"},
        {"receptor": "west", "socket": str(folder / "socket")},
    ]
    for site, address, route in zip(sites, addresses, routes, strict=True):
        site.write("/etc/ssh/sshd_config.d/site.conf", f"AllowUsers lab@{address}\n")
        site.sh("systemctl restart ssh; echo lab:sudo-secret | chpasswd")
        site.write("/etc/sudoers.d/lab", "lab ALL=(ALL) ALL\n")
        ssh = {"key_file": str(site.folder / "id_ed25519"), "become_password": {"env": "SUDO"}}
        ssh["known_hosts_file"] = str(site.folder / "known_hosts")
        nodes[site.folder.name] = {
            "address": site.lab.addresses["gpu01"],
            "ssh": ssh,
            "execution_node": route,
        }
    inventory, secret = yaml.safe_load(east.inventory.read_text()), {"env": {"SUDO": "sudo-secret"}}
    assert east.check(1).node()["state"] == "unreachable"
    shutil.copytree(ROOT / "inventories/roles", east.folder / "roles")
    inventory["defaults"]["checks"] = {"scratch": SCRATCH}
    east.inventory.write_text(yaml.safe_dump({**inventory, "nodes": nodes}))

    with subprocess.Popen([folder / "receptor", "--config", folder / "receptor.yml"]) as daemon:
        try:
            until((folder / "socket").exists)
            result = east.apply(**secret)
            assert [result.node(name)["state"] for name in nodes] == ["changed", "changed"]
            assert [len(site.smi("name")) for site in sites] == [4, 4]
            for site in sites:
                assert site.sh("findmnt -n -o FSTYPE /scratch") == "tmpfs"
                words = f"-e sudo-secret -e {(site.folder / 'id_ed25519').read_text().split()[6]}"
                assert (
                    site.sh(f"grep -rlsF {words} /tmp /root /var/lib", stations.NAME, check=False)
                    == ""
                )
                podman("kill", site.lab.container(stations.NAME))
            lost = east.check(1, **secret)
            assert [lost.node(name)["state"] for name in nodes] == ["unreachable"] * 2
            assert "execution node west" in lost.node("west")["error"]["step"]
        finally:
            daemon.kill()
