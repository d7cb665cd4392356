"""HGX boards, with apt and with dnf."""

import pytest

CONFIG = "/usr/share/nvidia/nvswitch/fabricmanager.cfg"
SOCKET = "/run/nvidia-fabricmanager/socket"
UNIT = "nvidia-fabricmanager"
OTHER_VERSION = {
    "ubuntu-24.04": "apt-get -qy --allow-change-held-packages install nvidia-fabricmanager=610* "
    "nvidia-fabricmanager-595-",
    "rhel-9.8": "dnf -y --disableplugin=versionlock --setopt='*.module_hotfixes=1' "
    "install nvidia-fabricmanager-595.91.07",
}


def is_up(fleet):
    return fleet.smi("fabric.state,fabric.status") == ["Completed, Success"] * 8


def assert_both_modes_converge_and_another_version_is_mended(fleet, system, version):
    settings = {"driver": {"version": version}}
    assert is_up(fleet)
    assert UNIT in fleet.sh("apt-mark showhold || dnf -q versionlock list")

    fleet.sh(f"echo 'LOG_LEVEL=5' >> {CONFIG}")
    before, pid = fleet.sh(f"cat {CONFIG}"), fleet.pid(UNIT)
    fleet.configure(**settings, fabric_manager={"mode": "partitioned"})
    assert "fabric_manager.mode" in fleet.apply(4, allow="safe").ids()
    assert fleet.pid(UNIT) == pid
    fleet.apply(allow="restart")
    expected = before.replace("FABRIC_MODE=0", "FABRIC_MODE=1")
    assert fleet.sh(f"cat {CONFIG}") == f"{expected}\nFM_CMD_UNIX_SOCKET_PATH={SOCKET}"
    fleet.reboot()
    assert fleet.sh(f"test -S {SOCKET} && cat /run/lab/fabric") == "1"

    fleet.sh(f"{OTHER_VERSION[system]}; systemctl daemon-reload; ! systemctl restart {UNIT}")
    found = fleet.check(3).finding("fabric_manager.version")
    assert (found["observed"][:3] != version, found["wanted"][:3]) == (True, version)
    boot_id = fleet.boot_id()
    fleet.apply(allow="restart")
    assert fleet.sh(f"test -S {SOCKET} && cat /run/lab/fabric") == "1"

    fleet.configure(**settings)
    fleet.apply(allow="restart")
    assert (is_up(fleet), fleet.boot_id()) == (True, boot_id)
    assert fleet.apply().done() == []


def test_both_modes_converge_and_another_version_is_mended_with_dnf(boot_converged):
    fleet = boot_converged("rhel-9.8", "hgx-h100")
    assert fleet.sh("command -v nvlsm", check=False) == ""
    assert_both_modes_converge_and_another_version_is_mended(fleet, "rhel-9.8", "580")


def test_a_fatal_sxid_has_the_whole_board_reset_and_the_fabric_comes_back(boot_converged):
    fleet = boot_converged("rhel-9.8", "hgx-h100")
    boot_id, pid = fleet.boot_id(), fleet.pid(UNIT)
    fleet.configure(gpus={"nvlinks": 18})
    fleet.fault("nvlinks-down", "--gpu", "3")
    fleet.klog("nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 48 LTSSM Fault Up")
    found = fleet.check(3)
    assert len(found.finding("health.sxid")["gpus"]) == 8
    assert found.finding("health.nvlink")["gpus"] == ["0000:47:00.0"]

    mended = fleet.apply()
    assert mended.done() == ["reset every GPU, with NVIDIA's daemons stopped"]
    assert (mended.node()["findings"], fleet.boot_id()) == ([], boot_id)
    assert is_up(fleet) and fleet.pid(UNIT) not in (pid, "0")
    assert fleet.smi("persistence_mode") == ["Enabled"] * 8


COMPANIONS = (
    *("libnvidia-gl-{}-server", "libnvidia-extra-{}-server", "xserver-xorg-video-nvidia-{}-server"),
    *("nvidia-imex-{}", "libnvidia-nscq-{}", "nvidia-fabricmanager-dev-{}"),
)


def test_an_hgx_node_goes_to_595_and_back_with_its_companions_and_through_both_modes(boot):
    """An NVLink 5 board, on an image whose kernel lacks ib_umad."""
    fleet = boot(hardware="hgx-b200")
    fleet.sh("dpkg --remove linux-image-generic linux-modules-extra-6.8.0-90-generic")
    fleet.apply()
    fleet.sh("modinfo -k 6.8.0-90-generic ib_umad; command -v nvlsm")
    names = " ".join(name.format(580) for name in COMPANIONS)
    fleet.sh(f"apt-get -qy install {names} nvidia-fabricmanager-570; systemctl mask nvidia-imex")

    def go_to(branch, version):
        fleet.configure(driver={"version": branch})
        fleet.apply()
        assert (is_up(fleet), fleet.smi("driver_version")[0]) == (True, version)
        assert {name.format(branch) for name in COMPANIONS} <= fleet.holds()

    go_to("595", "595.91.07")
    assert_both_modes_converge_and_another_version_is_mended(fleet, "ubuntu-24.04", "595")
    go_to("580", "580.178.04")
    assert fleet.check(0).node()["state"] == "ok"
    assert fleet.sh("systemctl is-enabled nvidia-imex", check=False) == "masked"

    fleet.sh(
        f"sed -i s/580.178.04/580.95.05/ /usr/bin/nv-fabricmanager; ! systemctl restart {UNIT}"
    )
    said = fleet.check(3).finding("fabric_manager.stopped")["summary"]
    assert "580.95.05 don't match with driver version 580.178.04" in said


@pytest.mark.slow
def test_a_reset_needs_a_request_and_idle_gpus_and_an_upgrade_takes_both(boot):
    fleet = boot(hardware="hgx-h100")
    fleet.apply()
    fleet.sh("touch /run/lab/stale-partitions")
    assert fleet.apply(3).ids() == ["fabric_manager.unhealthy"]

    fleet.configure(fabric_manager={"reset_gpus": True})
    fleet.sh("systemd-run --unit job sh -c 'exec sleep 600 < /dev/nvidia0'")
    held = fleet.apply(4, "--ignore-busy").finding("fabric_manager.unhealthy")
    assert "waits for sleep" in held["summary"]
    fleet.sh("systemctl stop job")
    fleet.apply(allow="restart")
    assert (is_up(fleet), fleet.smi("persistence_mode")[0]) == (True, "Enabled")

    fleet.configure(driver={"version": "595"})
    fleet.apply()
    assert (is_up(fleet), fleet.smi("driver_version")[0]) == (True, "595.91.07")
    assert {name for name in fleet.holds() if "fabric" in name} == {"nvidia-fabricmanager-595"}
