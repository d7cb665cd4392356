"""Real firmware, shim, kernel, DKMS, mokutil and ipmitool. Each test builds on the first."""

import sys
from pathlib import Path

import pytest

from lab.vm import machine
from tests.beds import missing
from tests.keys import pair
from tests.nodes.fleet import booted

DKMS_KEY = "mokutil --test-key /var/lib/dkms/mok.pub || true"


@pytest.fixture(scope="module")
def vm(tmp_path_factory):
    if need := machine.unmet_need():
        missing(need)
    with booted(tmp_path_factory.mktemp("vm"), "debian-12-secureboot") as fleet:
        yield fleet


def wants_key(vm, name, console=None, **secure_boot):
    """The inventory asks for a new key, over the given console in place of the BMC's."""
    signing = {"certificate": pair(vm.folder, name)["certificate"]}
    vm.configure(secure_boot={"signing": signing, **secure_boot})
    if console is not None:
        vm.edit(lambda inventory: inventory["nodes"]["gpu01"].update(secure_boot=console))


def faulty(vm, fault):
    script, ports = Path(__file__).with_name("faulty_console.py"), vm.lab.ports
    argv = [sys.executable, str(script), fault, str(ports["bmc"]), str(ports["monitor"])]
    return {"console": {"command": argv}}


def test_one_apply_takes_a_refused_module_to_a_loaded_one(vm):
    vm.apply(4, allow="safe")
    assert "is not enrolled" in vm.sh(DKMS_KEY)
    assert "Key was rejected by service" in vm.sh("modprobe nvidia 2>&1 || true")
    assert "driver.untrusted_module" in vm.check(3).ids()

    assert "reboot, and enroll the key at the console" in vm.apply().done()
    assert "is already enrolled" in vm.sh(DKMS_KEY)
    assert vm.sh("cat /sys/module/nvidia/version") == "595.91.07"
    assert "[integrity]" in vm.sh("cat /sys/kernel/security/lockdown")
    password = (vm.folder / "vm/bmc_password").read_text()
    assert not any(password in log.read_text() for log in vm.logs())


def test_a_dead_console_means_no_request_and_no_reboot(vm):
    before = vm.boot_id()
    wants_key(vm, "unseen", faulty(vm, "silent"))
    assert "does not show what the node writes to ttyS0" in vm.apply(1).out
    wants_key(vm, "unseen")
    vm.edit(lambda i: i["nodes"]["gpu01"]["secure_boot"]["console"]["ipmi"].update(user="nobody"))
    assert "ipmitool ended" in vm.apply(1).out
    assert (vm.boot_id(), vm.sh("mokutil --list-new")) == (before, "")


def test_a_request_that_timed_out_is_staged_again_beside_another_partys(vm):
    wants_key(vm, "late", {}, mok_password={"file": "activation_key"})
    assert "secure_boot.pending" in vm.apply(4).ids()
    vm.sh("mokutil --timeout 1")
    vm.reboot()
    assert vm.check(3).ids() == ["secure_boot.not_enrolled"]

    vm.sh("openssl req -x509 -nodes -subj /CN=theirs -keyout /tmp/k -outform DER -out /tmp/theirs")
    vm.sh("mokutil --import /tmp/theirs", stdin="word\nword\n")
    authorization = "cat /sys/firmware/efi/efivars/MokAuth-* | md5sum"
    hashes = set()
    for _ in range(2):
        vm.apply(4)
        hashes.add(vm.sh(authorization))
        subjects = vm.sh("mokutil --list-new | grep -o 'Subject: .*' | sort")
        assert subjects.split() == ["Subject:", "CN=late", "Subject:", "CN=theirs"]
    assert (len(hashes), vm.sh("mokutil --list-delete")) == (2, "")
    wants_key(vm, "attended")
    assert "secure_boot.foreign_request" in vm.apply(4).ids()
    vm.sh("mokutil --revoke-import")


@pytest.mark.parametrize(
    ("fault", "cause"), [("garbles", "refused the password 3 times"), ("resets", "Reset MOK")]
)
def test_a_failed_enrollment_boots_on_and_keeps_the_earlier_keys(vm, fault, cause):
    before, keys = vm.boot_id(), vm.sh("mokutil --list-enrolled")
    wants_key(vm, fault, faulty(vm, fault))
    assert cause in vm.apply(1).node()["error"]["cause"]
    assert vm.boot_id() not in (before, "")
    assert vm.sh("mokutil --list-enrolled") == keys
    assert vm.sh("cat /sys/module/nvidia/version") == "595.91.07"


def test_the_iommu_comes_with_a_reboot_and_only_our_arguments_go(vm):
    theirs = vm.sh("cat /proc/cmdline").split()[2:]
    assert vm.sh("ls /sys/kernel/iommu_groups") == ""
    vm.configure(kernel={"iommu": True})
    vm.apply()
    assert vm.sh("ls /sys/kernel/iommu_groups")
    assert vm.sh("cat /proc/cmdline").split()[2:] == [*theirs, "intel_iommu=on", "iommu=pt"]

    vm.configure(kernel={"iommu": False})
    vm.apply()
    assert vm.sh("cat /proc/cmdline").split()[2:] == theirs
    assert vm.sh("ls /sys/kernel/iommu_groups") == ""
