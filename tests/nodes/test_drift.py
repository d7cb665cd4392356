"""Break a converged node, and see `check` find it and `apply` mend it."""

import json
import tomllib

import pytest

from provisioner.components.toolkit.config import CONFIG, ENVIRONMENT, MOUNTS
from tests.nodes.fleet import until

DROP_INS = "/etc/systemd/system/nvidia-persistenced.service.d"
RESTART = "systemctl daemon-reload; systemctl restart nvidia-persistenced"


def test_lost_holds_come_back_and_other_peoples_are_never_lifted(fleet):
    held = fleet.holds()
    fleet.sh("apt-mark unhold nvidia-utils-580-server; apt-mark hold sudo")
    assert fleet.check(3).finding("pins.missing")["observed"] == "nvidia-utils-580-server"
    fleet.apply(allow="safe")
    assert fleet.holds() == held | {"sudo"}

    fleet.configure(pin=False)
    fleet.apply(allow="safe")
    assert fleet.holds() == {"sudo"}

    fleet.sh("apt-mark hold nvidia-container-toolkit")
    fleet.configure(toolkit={"version": "1.19.1"})
    assert "packages.held" in fleet.apply(3).ids()
    assert fleet.holds() == {"sudo", "nvidia-container-toolkit"}

    fleet.sh("apt-mark unhold sudo nvidia-container-toolkit")
    fleet.apply(allow="restart")
    assert fleet.sh("nvidia-ctk --version").endswith("1.19.1")
    assert fleet.holds() == held


def test_busy_gpus_make_a_restart_wait(fleet):
    fleet.sh(f"rm -r {DROP_INS}; {RESTART}")
    fleet.sh(
        "cp /bin/sleep /tmp/train; systemd-run -u job sh -c 'exec /tmp/train 999 </dev/nvidia1'"
    )
    until(lambda: fleet.sh("pgrep -x train", check=False))
    daemon = fleet.pid("nvidia-persistenced")
    assert fleet.apply(4).finding("rollout.busy")["observed"] == "train"
    assert fleet.pid("nvidia-persistenced") == daemon
    fleet.apply(0, "--ignore-busy", allow="restart")
    assert fleet.smi("persistence_mode") == ["Enabled"] * 4
    fleet.sh("systemctl stop job")


def test_persistence_set_up_by_hand_is_not_drift_and_its_options_are_kept(fleet):
    command = "/usr/bin/nvidia-persistenced --user someone --persistence-mode"
    fleet.sh(f"rm -r {DROP_INS}")
    fleet.write(f"{DROP_INS}/10-mine.conf", f"[Service]\nExecStart=\nExecStart={command}\n")
    fleet.sh(RESTART)
    assert fleet.check(0).node()["findings"] == []

    fleet.configure(persistence=False)
    fleet.apply(allow="restart")
    assert fleet.smi("persistence_mode") == ["Disabled"] * 4
    assert "--user someone --no-persistence-mode" in fleet.sh("pgrep -af persistenced.py")
    fleet.configure()
    fleet.apply(allow="restart")


def test_requests_by_environment_are_refused_and_accepted_again(fleet):
    original = fleet.sh(f"cat {CONFIG}")
    fleet.configure(toolkit={"refuse_env_requests": True})
    fleet.apply(allow="restart")
    text = fleet.sh(f"cat {CONFIG}")
    assert tomllib.loads(text) == {**tomllib.loads(original), MOUNTS: True, ENVIRONMENT: False}
    assert set(original.splitlines()) <= set(text.splitlines())
    assert fleet.sh(f"cat /var/lib/provisioner/backups{CONFIG}") == original

    fleet.configure(toolkit={"refuse_env_requests": False})
    fleet.apply(allow="safe")
    settings = tomllib.loads(fleet.sh(f"cat {CONFIG}"))
    assert (settings[MOUNTS], settings[ENVIRONMENT]) == (True, True)


def test_a_lost_repository_key_comes_back(fleet):
    fleet.sh("rm /etc/apt/keyrings/provisioner-toolkit.gpg")
    assert fleet.check(3).ids() == ["repositories.changed"]
    fleet.apply(allow="safe")
    fleet.sh("apt-get update --error-on=any")


def test_an_initramfs_without_the_blacklist_is_rebuilt(fleet):
    fleet.sh(
        "cd /; tar cf /boot/initrd.img-6.8.0-90-generic $(find usr/lib/modules -name nouveau.ko); "
        "touch /etc/modprobe.d/*.conf /usr/lib/modprobe.d/*.conf"
    )
    assert fleet.check(3).ids() == ["kernel.nouveau_in_initramfs"]
    fleet.apply(allow="safe")
    assert "modprobe.d/provisioner-nouveau.conf" in fleet.sh("lsinitramfs /boot/initrd.img-*")


@pytest.mark.slow
def test_a_half_configured_package_is_finished(fleet):
    fleet.sh("dpkg --force-hold --unpack /srv/mirror/ubuntu/pool/nvidia-utils-580-server_580.178*")
    fleet.sh("apt-mark hold nvidia-utils-580-server")
    assert fleet.check(3).ids() == ["packages.interrupted"]
    fleet.apply(allow="safe")
    assert fleet.sh("dpkg --audit") == ""

    # Cut off while unpacking, a package has to be unpacked again.
    half = "/^Package: libnvidia-cfg1-580/,/^Status/s/ok installed/reinstreq half-installed/"
    fleet.sh(f"sed -i '{half}' /var/lib/dpkg/status")
    assert fleet.check(3).ids() == ["packages.interrupted"]
    fleet.apply()
    assert fleet.sh("dpkg --audit") == ""


def test_a_gpu_that_is_lost_is_reported_and_not_repaired(fleet):
    hardware = fleet.sh("cat /etc/lab/hardware.json")
    broken = json.loads(hardware)
    broken["gpus"][1]["lost"] = True
    fleet.write("/etc/lab/hardware.json", json.dumps(broken))
    result = fleet.apply(3)
    assert "3 of 4 GPUs answer: Unable to determine" in result.finding("gpus.lost")["summary"]
    assert result.done() == []
    fleet.write("/etc/lab/hardware.json", hardware)


@pytest.mark.slow
def test_a_new_kernel_without_a_module_is_found_before_the_reboot(fleet):
    boot = fleet.boot_id()
    fleet.sh("apt-get -y install linux-image-6.8.0-94-generic")
    finding = fleet.check(3).finding("driver.next_boot")
    assert finding["summary"].startswith("works now, but will not survive the next reboot")
    fleet.apply(allow="safe")
    assert fleet.boot_id() == boot
    fleet.reboot()
    assert fleet.sh("cat /proc/sys/kernel/osrelease") == "6.8.0-94-generic"
    assert fleet.smi("driver_version") == ["580.178.04"] * 4
    fleet.apply(allow="safe")


@pytest.mark.slow
def test_another_branch_needs_a_reboot_and_so_does_the_way_back(fleet):
    fleet.configure(driver={"version": "595"})
    assert fleet.apply(4, allow="restart").done() == []
    assert fleet.smi("driver_version") == ["580.178.04"] * 4
    fleet.apply()
    assert fleet.smi("driver_version,persistence_mode") == ["595.91.07, Enabled"] * 4
    assert "libnvidia-compute-595-server" in fleet.holds()

    fleet.configure(driver={"flavor": "proprietary"})
    fleet.apply()
    assert "x86_64 Kernel Module  580.178.04" in fleet.sh("cat /proc/driver/nvidia/version")

    fleet.configure(driver={"flavor": "open"})
    fleet.apply()
    assert "Open Kernel Module" in fleet.sh("cat /proc/driver/nvidia/version")


@pytest.mark.slow
def test_an_upgrade_under_the_loaded_driver_is_mended_by_a_reboot_alone(boot):
    fleet = boot()
    fleet.configure(driver={"version": "580.95.05"}, pin=False)
    fleet.apply()
    fleet.configure()
    assert fleet.check(3).ids() == ["pins.missing"]  # a newer patch on offer is not drift

    fleet.sh(
        "apt-get -y install nvidia-headless-no-dkms-580-server-open nvidia-utils-580-server "
        "linux-modules-nvidia-580-server-open-6.8.0-90-generic"
    )
    finding = fleet.check(3).finding("driver.mismatch")
    assert (finding["observed"], finding["wanted"]) == ("580.95.05", "580.178.04")
    assert fleet.apply().done() == ["hold the GPU stack", "reboot"]
