import base64

import pytest

from provisioner.catalog import certificates
from provisioner.components.node import Node
from provisioner.components.secure_boot.trust import unattended_request
from tests.keys import pair
from tests.unit.world import DRIVER, KERNEL, World, find, ids, installs, ubuntu_driver

CONSOLE = {"console": {"command": ["true"]}}
PASSWORD = {"mok_password": {"env": "WORD"}}
DKMS = {"modules": "dkms"}


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    folder = tmp_path_factory.mktemp("key")
    return certificates.parse((folder / pair(folder, "node")["certificate"]).read_bytes())


def secured(key, answer="is not enrolled", serial=None, loaded=False, **signing):
    world = World().converged()
    world.installed |= ubuntu_driver(DRIVER)
    world.held = set(world.installed)
    world.add_kernel(KERNEL, DRIVER, headers=True, dkms=True)
    digits = (serial or key.serial).to_bytes(20).hex(":").upper()
    world.raw["kernel"]["modinfo"] += f"\nsigner: node\nsig_key: {digits[:30]}\n\t\t{digits[30:]}"
    described = {"certificate": base64.b64encode(key.der).decode(), "answer": answer}
    world.raw["signing"] = {"enforced": True, "tools": ["mokutil", "openssl"], "dkms": described}
    world.raw["signing"] |= signing
    if not loaded:
        world.raw["driver"]["loaded"], world.raw["smi"] = None, {"holders": {}}
    return world


def summaries(plan):
    return [change.fix.summary() for change in plan.changes]


@pytest.mark.parametrize(
    "answer", ["already enrolled", "already in db", "built-in trusted keyring"]
)
def test_a_trusted_key_needs_no_password_or_console(key, answer):
    assert summaries(secured(key, answer).plan(driver=DKMS)) == ["reboot"]


def test_an_old_mokutil_that_calls_a_pending_key_enrolled_is_not_believed(key):
    world = secured(key, "is already enrolled", pending=f"SHA1 Fingerprint: {key.fingerprint}")
    plan = world.plan(driver=DKMS)
    assert (find(plan, "secure_boot.pending").waits, plan.changes) == (True, [])


def test_a_blocked_key_is_never_staged(key):
    plan = secured(key, "is blocked in dbx").plan(driver=DKMS, secure_boot=CONSOLE)
    assert ("secure_boot.blocked" in ids(plan), plan.changes) == (True, [])


def test_a_module_of_a_lost_key_is_signed_again_before_any_reboot(key):
    plan = secured(key, serial=7).plan(driver=DKMS, secure_boot=CONSOLE)
    assert [change.fix.signer for change in plan.changes] == [f"{key.serial:x}"]
    assert str(plan.forecast) == "reboot"


def test_a_module_of_an_earlier_enrolled_key_is_left_alone(key):
    world = secured(key, serial=0x1F2, loaded=True, trusted="Serial Number: 498 (0x1f2)")
    plan = world.plan(driver=DKMS, secure_boot=CONSOLE)
    assert (ids(plan), ids(plan, "warning")) == ([], ["secure_boot.next_build"])


def test_a_loaded_module_does_not_vouch_for_a_rebuilt_one(key):
    assert "driver.untrusted_module" in ids(secured(key, loaded=True).plan(driver=DKMS))


def test_a_working_driver_stays_until_its_successors_key_is_enrolled(key):
    world = secured(key, serial=7, loaded=True, trusted="Serial Number:\n 07")
    world.offer(ubuntu_driver("595.91.07"))
    driver = {**DKMS, "version": "595"}
    assert world.plan(driver=driver).changes == []
    plan = world.plan(driver=driver, secure_boot=CONSOLE)
    assert summaries(plan) == ["reboot, and enroll the key at the console"]


def test_mokutil_is_installed_when_it_is_needed(key):
    world = secured(key, tools=["openssl"]).offer({"mokutil": "0.6"})
    assert installs(world.plan(driver=DKMS, secure_boot=PASSWORD)) == {"mokutil"}


@pytest.mark.parametrize(
    ("ours", "settings", "held"), [(True, {}, True), (True, CONSOLE, False), (False, CONSOLE, True)]
)
def test_no_reboot_goes_into_a_prompt_that_nobody_answers(key, ours, settings, held):
    facts = secured(key, pending=f"Fingerprint: {key.fingerprint if ours else 'aa:bb'}").facts()
    assert bool(unattended_request(Node(name="a", secure_boot=settings), facts)) == held
