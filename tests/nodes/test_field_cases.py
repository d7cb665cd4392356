"""States from public bug reports, and others of their kinds, on one converged node.

tests/cases has the decisions. These show that the probe sees each cause, and that repairs work.
"""

import json

import pytest

from provisioner.remote import units
from tests.beds import reference
from tests.cases.healthy import FOLDER as CASES
from tests.nodes.fleet import CONFIG, until

TOOLKIT = "/etc/nvidia-container-runtime/config.toml"
UDEV_RULE = "/usr/lib/udev/rules.d/71-nvidia.rules"
IMAGE = "/boot/initrd.img-6.8.0-90-generic"
STAND_INS = "rm -f /usr/local/sbin/nvidia-smi /usr/local/sbin/dmesg"
CASE_BOOT = "systemctl disable --quiet --no-reload case-boot.service"


def field_case(fleet, number):
    [script] = reference("field-cases").glob(f"{number:02}-*.sh")
    fleet.sh("sh", stdin=script.read_text())


@pytest.fixture
def restored(fleet):
    """Names files that are put back when the test ends."""
    saved = []

    def keep(*paths):
        saved.append(
            fleet.sh(
                f"archive=$(mktemp -p /var/tmp); tar cPf $archive {' '.join(paths)}; echo $archive"
            )
        )

    yield keep
    for archive in saved:
        fleet.sh(f"tar xPf {archive}; ldconfig")


@pytest.fixture
def afterwards(fleet, request):
    """Names a command that is run when the test ends, since the next one gets the same node."""
    return lambda command: request.addfinalizer(lambda: fleet.sh(command))


def edit_hardware(fleet, change):
    hardware = json.loads(fleet.sh("cat /etc/lab/hardware.json"))
    change(hardware["gpus"])
    fleet.write("/etc/lab/hardware.json", json.dumps(hardware))


def test_the_data_cases_start_from_what_the_probe_really_says(fleet):
    live = fleet.probe()
    recorded = json.loads((CASES / "healthy.json").read_text())
    for section in ("devices", "toolkit"):
        assert live[section] == recorded[section]
    assert live["kernel"]["next_boot"] == recorded["kernel"]["next_boot"]
    assert live["state"]["gpus"] == recorded["state"]["gpus"]
    assert live.keys() == recorded.keys()
    for name, section in live.items():
        if isinstance(section, dict):
            assert section.keys() == recorded[name].keys(), name


def test_07_a_row_remap_has_failed(fleet, afterwards):
    afterwards(STAND_INS)
    boot_id = fleet.boot_id()
    field_case(fleet, 7)
    result = fleet.apply(3)
    assert (result.done(), fleet.boot_id()) == ([], boot_id)
    finding = result.finding("health.remap_failure")
    assert (finding["severity"], finding["gpus"]) == ("error", ["0000:17:00.0"])
    assert "GPU 0000:17:00.0" in finding["summary"] and "replaced" in finding["summary"]

    # The call for service outlasts the fault.
    fleet.sh(STAND_INS)
    assert fleet.check(3).ids() == ["health.service"]
    fleet.run("acknowledge", "--reason", "replaced", expect=0)


def test_08_mig_without_instances(fleet, restored, afterwards):
    afterwards(STAND_INS)
    field_case(fleet, 8)
    finding = fleet.check(3).finding("mig.no_instances")
    fleet.sh(STAND_INS)
    assert (len(finding["gpus"]), finding["impact"]) == (4, "down")

    def change(gpus):
        gpus[0]["mig"], gpus[1]["mig"] = ["3g.40gb"], []
        gpus[2]["compute_mode"] = "Prohibited"

    restored("/etc/lab/hardware.json")
    edit_hardware(fleet, change)
    result = fleet.check(3)
    assert result.finding("mig.no_instances")["gpus"] == ["0000:27:00.0"]
    hidden = result.finding("health.partly_read")
    assert (hidden["severity"], hidden["gpus"]) == ("warning", ["0000:17:00.0", "0000:27:00.0"])
    assert result.finding("gpus.prohibited")["gpus"] == ["0000:37:00.0"]
    assert fleet.probe()["smi"]["instances_maker"] is None
    fleet.write("/etc/cron.d/mig", "@reboot root nvidia-smi mig -i 0 -cgi 9 -C\n")
    afterwards("rm /etc/cron.d/mig")
    assert fleet.probe()["smi"]["instances_maker"] == "/etc/cron.d/mig"


def test_10_and_25_nvidia_uvm_and_the_links_come_back_and_last(fleet, restored):
    restored(TOOLKIT, UDEV_RULE)
    fleet.sh(f"rm {UDEV_RULE}")
    assert fleet.check(3).ids() == ["driver.uvm_next_boot"]
    field_case(fleet, 25)
    field_case(fleet, 10)
    fleet.sh("rm /dev/nvidia2 /dev/nvidia3; mkdir /dev/nvidia3")
    result = fleet.check(3)
    assert result.ids() == ["driver.uvm", "driver.device_nodes", "toolkit.dev_char"]
    assert "/dev/nvidia-uvm is missing" in result.finding("driver.uvm")["summary"]
    assert "the nodes of 2 GPUs" in result.finding("driver.device_nodes")["summary"]
    fleet.apply(allow="safe")
    fleet.reboot()
    assert fleet.sh("readlink /dev/char/511:0; ls /sys/module | grep uvm").split() == [
        "../nvidia-uvm",
        "nvidia_uvm",
    ]
    fleet.check(0)


def test_11_the_firmware_is_missing(fleet, restored, afterwards):
    afterwards(STAND_INS)
    restored("/usr/lib/firmware/nvidia")
    field_case(fleet, 11)
    result = fleet.apply(3)
    fleet.sh(STAND_INS)
    summary = result.finding("driver.firmware")["summary"]
    assert "/lib/firmware/nvidia/580.178.04/gsp_tu10x.bin is missing" in summary
    assert " nvidia-firmware-580-server-580.178.04=" in summary
    assert "Direct firmware load for nvidia/580.178.04/gsp_tu10x.bin failed" in summary
    assert result.done() == []
    assert fleet.check(3).finding("driver.firmware")["impact"] == "at_risk"


def test_13_the_default_handler_is_gone(fleet):
    field_case(fleet, 13)
    summary = fleet.check(3).finding("runtime.default_missing")["summary"]
    assert "nvidia-container-runtime, runs /usr/local/nvidia/toolkit/" in summary
    fleet.apply(allow="restart")
    assert 'default_runtime_name = "runc"' in fleet.sh(f"cat {CONFIG}")


def test_17_nova_core_holds_the_gpus(fleet, restored, afterwards):
    afterwards(CASE_BOOT)
    restored("/usr/lib/modprobe.d/nvidia-graphics-drivers.conf")
    field_case(fleet, 17)
    assert "nova_core has the GPUs" in fleet.check(3).finding("driver.not_loaded")["summary"]
    assert fleet.apply().done() == [
        "blacklist nouveau and nova_core, and rebuild the initramfs",
        "reboot",
    ]
    assert "provisioner-nouveau.conf" in fleet.sh(f"lsinitramfs {IMAGE}")


def test_19_the_daemon_fails_and_is_restarted_only_once(fleet):
    field_case(fleet, 19)
    line = "NUMA: Failed to enable NUMA memory Auto-Online"
    assert line in fleet.check(3).finding("persistence.off")["summary"]
    assert line in fleet.apply(1, allow="restart").node()["error"]["cause"]
    assert "rollout.repeated" in fleet.apply(1, allow="restart").ids()
    fleet.sh("umount /usr/bin/nvidia-persistenced")
    fleet.apply(allow="restart")


def test_22_a_gpu_is_off_the_bus(fleet, restored, afterwards):
    afterwards(STAND_INS)
    restored("/sys/bus/pci/devices/0000:47:00.0/config")
    boot_id = fleet.boot_id()
    field_case(fleet, 22)
    result = fleet.apply(3)
    finding = result.finding("gpus.off_bus")
    assert "Xid (PCI:0000:47:00): 79" in finding["summary"]
    assert (finding["gpus"], result.done()) == (["0000:47:00.0"], [])
    assert "power-cycle" in result.finding("health.xid")["summary"]
    assert fleet.boot_id() == boot_id


def test_23_the_initramfs_holds_the_old_module(fleet, afterwards):
    afterwards(CASE_BOOT)
    field_case(fleet, 23)
    assert fleet.check(3).finding("kernel.initramfs")["observed"] == "580.078.04"
    assert fleet.apply().done() == ["rebuild the initramfs", "reboot"]


def test_26_a_stray_library_is_named_and_nothing_is_done(fleet, afterwards):
    afterwards("rm /usr/lib/libnvidia-ml.so.590.48.01; ldconfig")
    field_case(fleet, 26)
    result = fleet.apply(3)
    assert (result.ids(), result.done()) == (["driver.stray_library"], [])
    summary = result.finding("driver.stray_library")["summary"]
    assert "/usr/lib/libnvidia-ml.so.590.48.01" in summary and "No package owns it" in summary


def test_27_the_kubelet_uses_microk8s(fleet, afterwards):
    afterwards("systemctl stop 'snap.microk8s.*'")
    field_case(fleet, 27)
    until(lambda: fleet.sh("ls /var/snap/microk8s/common/run/*.sock", check=False))
    summary = fleet.check(3).finding("runtime.foreign")["summary"]
    assert "MicroK8s" in summary and "args/containerd-template.toml" in summary


def test_the_probe_sees_what_would_spoil_the_next_boot_and_the_next_job(
    fleet, restored, afterwards
):
    afterwards(
        "rm -r /etc/modprobe.d/site.conf /etc/driverctl.d /etc/default/grub.d/site.cfg; "
        "update-grub; chmod 666 /dev/nvidiactl"
    )
    restored(TOOLKIT, IMAGE, "/usr/lib/libcuda.so.580.178.04", "/usr/bin/nvidia-ctk")
    fleet.write("/etc/modprobe.d/site.conf", "# no GPUs\n\ninstall nvidia \\\n  /bin/false\n")
    fleet.write("/etc/modprobe.d/ignored.conf.bak", "blacklist nvidia\n")
    fleet.write("/etc/driverctl.d/pci-0000:27:00.0", "vfio-pci\n")
    fleet.write("/etc/default/grub.d/site.cfg", "GRUB_CMDLINE_LINUX=modprobe.blacklist=nvidia\n")
    fleet.sh(
        f"update-grub; echo cut > {IMAGE}; chmod 600 /dev/nvidiactl; rm /usr/bin/nvidia-ctk; "
        "rm /usr/lib/libcuda.so.580.178.04; ldconfig; "
        f"sed -i 's/^load-kmods.*/no-cgroups = true/' {TOOLKIT}"
    )
    result = fleet.check(3)
    expected = {
        "driver.blocked": "/etc/modprobe.d/site.conf:3: install nvidia /bin/false\n"
        "the kernel argument modprobe.blacklist=nvidia",
        "kernel.gpu_claimed": "/etc/driverctl.d/pci-0000:27:00.0: vfio-pci",
        "kernel.initramfs": f"{IMAGE} cannot be read",
        "driver.device_access": "/dev/nvidiactl (0600)",
        "driver.library_missing": " libnvidia-compute-580-server=580.178.04",
        "toolkit.damaged": "nvidia-ctk is gone",
        "toolkit.denies_devices": f"{TOOLKIT}:6: no-cgroups = true",
    }
    assert sorted(result.ids()) == sorted(expected)
    for id, words in expected.items():
        assert words in result.finding(id)["summary"]


def test_the_probe_sees_other_spellings_of_those_faults(fleet, restored, afterwards):
    library, wrapper = "/usr/lib/libcuda.so.580.178.04", "/opt/nvidia-container-runtime"
    restored(CONFIG, UDEV_RULE, library)
    claim = 'KERNEL=="0000:27:00.0", ATTR{driver_override}="vfio-pci"\n'
    added = {
        "/etc/udev/rules.d/90-site.rules": claim,
        "/etc/initramfs-tools/modules": "# For the VMs\nvfio_pci ids=10de:20b5\n",
        "/etc/modules-load.d/uvm.conf": "nvidia-uvm\n",
        wrapper: f'#!/bin/sh\nexec {wrapper}.real "$@"\n',
    }
    unit = "/etc/systemd/system/provisioner-nvidia-devices.service"
    afterwards(f"rm {' '.join(added)}; systemctl enable containerd")
    for path, text in added.items():
        fleet.write(path, text)
    fleet.sh(
        f"rm -f {UDEV_RULE} {unit}; chmod 600 {library}; chmod +x {wrapper}; "
        "systemctl disable containerd; "
        f"sed -i s,/usr/bin/nvidia-container-runtime,{wrapper}, {CONFIG}"
    )
    result = fleet.check(3)
    expected = {
        "kernel.gpu_claimed": "/etc/initramfs-tools/modules:2: options vfio_pci ids=10de:20b5\n"
        "/etc/udev/rules.d/90-site.rules:1, for 0000:27:00.0: vfio-pci",
        "driver.uvm_next_boot": "makes its nodes",
        "driver.library_missing": "that users can read",
        "runtime.next_boot": "containerd.service is disabled",
        "runtime.missing": "no working nvidia runtime",
    }
    assert sorted(result.ids()) == sorted(expected)
    for id, words in expected.items():
        assert words in result.finding(id)["summary"]


def test_a_claim_that_is_left_in_the_initramfs_alone_is_rebuilt_away(fleet):
    fleet.write("/etc/modprobe.d/vfio.conf", "options vfio-pci ids=10de:20b5\n")
    fleet.sh("update-initramfs -u; rm /etc/modprobe.d/vfio.conf")
    # The two can fall into one tick of the kernel's clock.
    fleet.sh(f"touch --reference /etc/modprobe.d {IMAGE}")
    assert "/etc/modprobe.d/vfio.conf:1" in fleet.check(3).finding("kernel.initramfs")["summary"]
    assert fleet.apply(allow="safe").done() == ["rebuild the initramfs"]
    assert "vfio" not in fleet.sh(f"lsinitramfs {IMAGE}")


def test_a_gpu_that_has_gone_is_missed_and_a_useless_reboot_is_made_once(fleet, restored):
    restored("/etc/lab/hardware.json")
    hardware = fleet.sh("cat /etc/lab/hardware.json")
    edit_hardware(fleet, list.pop)
    # For a reason that the probe cannot see, the module does not stay loaded.
    fault = "/etc/systemd/system/lab-boot.service.d/fault.conf"
    fleet.write(fault, "[Service]\nExecStartPost=rm -r /sys/module/nvidia /proc/driver/nvidia\n")
    fleet.reboot()
    assert fleet.check(3).finding("gpus.missing")["gpus"] == ["0000:47:00.0"]
    assert fleet.apply(1).done() == ["reboot"]
    boot_id = fleet.boot_id()
    assert "--retry" in fleet.apply(1).node()["error"]["cause"]
    assert fleet.boot_id() == boot_id
    assert fleet.apply(1, "--retry").done() == ["reboot"]

    fleet.write("/etc/lab/hardware.json", hardware)
    fleet.sh(f"rm {fault}")
    assert fleet.apply().done() == ["reboot"]


def test_28_nvidia_peermem_is_asked_for_and_refused(fleet, afterwards):
    afterwards(f"{STAND_INS} /etc/modules-load.d/nvidia-peermem.conf")
    afterwards("rmdir /sys/module/ib_core /sys/module/mlx5_ib")
    field_case(fleet, 28)
    finding = fleet.check(0).finding("peer_memory.not_loaded")
    assert finding["severity"] == "warning"
    assert "/etc/modules-load.d/nvidia-peermem.conf" in finding["summary"]
    assert "disagrees about version of symbol ib_register_peer_memory_client" in finding["summary"]


def test_a_failed_unit_is_quoted_although_the_journal_was_too_busy_to_see_it_run(fleet):
    path = "/run/systemd/system/brief.service"
    fleet.write(path, "[Service]\nType=forking\nExecStart=/bin/sh -c 'echo the cause; exit 1'\n")
    fleet.sh(
        "systemctl kill --signal STOP systemd-journald; systemctl start brief || true;"
        "systemctl kill --signal CONT systemd-journald; journalctl --sync"
    )
    try:
        assert fleet.call(units.last_log_lines, unit="brief.service") == ["the cause"]
    finally:
        fleet.sh(f"systemctl reset-failed brief; rm {path}")
