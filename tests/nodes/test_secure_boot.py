"""Secure Boot with no console. Real shim and mokutil are in tests/vm."""

import pytest

from tests.keys import pair

PASSWORD = {"mok_password": {"env": "MOK"}}
STORE = "/var/lib/lab/mok"


def signer(fleet):
    return fleet.sh("modinfo -k $(cat /proc/sys/kernel/osrelease) -F signer nvidia")


def in_person(fleet):
    fleet.sh(f"touch {STORE}/attended")
    fleet.reboot()


@pytest.mark.slow
def test_ubuntu_takes_signed_modules_even_in_place_of_refused_ones(boot):
    fleet = boot(hardware="a100-secureboot")
    fleet.configure(driver={"modules": "dkms"})
    first = fleet.boot_id()
    assert "secure_boot.console" in fleet.apply(4).finding("secure_boot.not_enrolled")["summary"]
    assert fleet.boot_id() == first
    fleet.configure()
    fleet.apply()
    assert fleet.sh(f"ls {STORE}/enrolled; dpkg -l | grep ^.i.*nvidia-dkms", check=False) == ""


def test_a_person_enrolls_the_key_and_then_a_fleet_key_takes_over(boot):
    fleet = boot("rhel-9.8", hardware="a100-secureboot")
    fleet.configure(secure_boot=PASSWORD)
    first = fleet.boot_id()
    waiting = fleet.apply(4, env={"MOK": "first-secret"})
    assert "Choose Enroll MOK" in waiting.finding("secure_boot.pending")["summary"]
    assert fleet.boot_id() == first

    fleet.reboot()
    assert "secure_boot.not_enrolled" in fleet.check(3).ids()
    fleet.apply(4, env={"MOK": "first-secret"})
    hashed = fleet.sh(f"cat {STORE}/password")
    fleet.apply(4, env={"MOK": "second-secret"})
    assert fleet.sh(f"cat {STORE}/password") != hashed
    in_person(fleet)
    fleet.apply()

    signing = pair(fleet.folder, "fleet")
    fleet.configure(secure_boot={**PASSWORD, "signing": signing})
    fleet.apply(4, env={"MOK": "third-secret"})
    assert signer(fleet) == "DKMS module signing key"
    in_person(fleet)
    fleet.configure(secure_boot={"signing": {**signing, "key": pair(fleet.folder, "other")["key"]}})
    assert "does not belong" in fleet.apply(1).out
    fleet.configure(secure_boot={"signing": signing})
    fleet.apply(allow="safe")
    assert signer(fleet) == "fleet"
    fleet.reboot()
    fleet.check(0)

    secret = (fleet.folder / "fleet.key").read_text().splitlines()[3]
    written = "".join(log.read_text() for log in fleet.logs()) + fleet.sh("journalctl -a")
    assert "-secret" not in written
    assert secret not in written
