"""`--update` against real apt and Canonical's metadata."""

import re

import pytest

from provisioner.components.updates.wanted import Updates, Versions
from tests.packaging.archive import NEW_KERNEL, OLD_KERNEL
from tests.packaging.test_matrix import STATES, jobs
from tests.unit.world import World, find, ids

OLD, NEWEST = "580.126.09", "580.126.20"


def update(node, *kinds, versions=None, **settings):
    updates = Updates(**dict.fromkeys(kinds, True), versions=versions)
    return World.plan(node, updates=updates, **settings)


@pytest.mark.parametrize("state", ["graphics", "everything-dkms", "everything-prebuilt", "hgx"])
def test_driver_and_kernel_move_together_with_every_companion(node, state):
    node = node().install(STATES[state].split(), OLD)
    if state == "hgx":
        node.with_nvswitches()
    before = jobs(node)
    node.carry_out(update(node, "driver", "kernel"))
    assert jobs(node).items() >= before.items()
    assert {node.installed[name].split("-")[0] for name in jobs(node).values()} == {NEWEST}
    assert {f"linux-image-{NEW_KERNEL}", *jobs(node).values()} <= node.held
    assert ids(update(node, "driver", "kernel", "system")) == ["pins.unwanted"]


def test_a_kernel_alone_moves_under_dkms_and_takes_lustre_along(node):
    lustre = f"lustre-client-modules-{OLD_KERNEL}"
    node = node().install([*STATES["everything-dkms"].split(), lustre], OLD)
    node.carry_out(update(node, "kernel"))
    assert node.driver() == OLD
    assert {f"linux-headers-{NEW_KERNEL}", f"lustre-client-modules-{NEW_KERNEL}"} <= {
        *node.installed
    }


def test_canonicals_modules_for_a_new_kernel_need_the_new_driver(node):
    plan = update(node().install(STATES["compute"].split(), OLD), "kernel")
    assert f"Driver {NEWEST} has one" in find(plan, "updates.unavailable").summary


def test_the_runs_kernel_is_installed_by_name_once_its_metapackage_is_gone(node):
    node = node().install(STATES["everything-dkms"].split(), OLD)
    for index in (node.root / "archive/dists").glob("noble/main/*/Packages"):
        stanzas = index.read_text().split("\n\n")
        metas = ("Package: linux-image-generic\n", "Package: linux-headers-generic\n")
        index.write_text("\n\n".join(each for each in stanzas if not each.startswith(metas)))
    (node.root / "archive/dists/noble/Release").unlink()
    for listed in (node.root / "var/lib/apt/lists").glob("*_noble_*"):
        listed.unlink()
    node.archive_id = "without the kernel's metapackages"
    node.carry_out(update(node, "kernel", versions=Versions(OLD, NEW_KERNEL)))
    assert {f"linux-image-{NEW_KERNEL}", f"linux-headers-{NEW_KERNEL}"} <= node.installed.keys()
    assert node.installed["linux-image-generic"] == "6.8.0-90.1"


@pytest.mark.parametrize("is_held", [False, True])
def test_a_system_update_moves_neither_driver_nor_kernel_although_nothing_pins_them(node, is_held):
    node = node().install(STATES["everything-dkms"].split(), OLD)
    node.stanzas["dkms", "0.9-1"] = node.stanzas["dkms", "1.0-1"] | {"Version": "0.9-1"}
    node.installed["dkms"] = "0.9-1"
    node.held = {"dkms"} if is_held else set()
    node.settle()
    node.held = set()  # so the hold is not in the journal, and is someone else's
    plan = update(node, "system", pin=False)
    moves = [str(move) for change in plan.changes for move in change.fix.moves]
    assert moves == ([] if is_held else ["~ dkms 0.9-1 -> 1.0-1"])


def test_a_half_unpacked_package_whose_old_version_is_gone_gets_the_planned_one(node):
    node = node().install(STATES["everything-dkms"].split(), OLD)
    node.stanzas["dkms", "0.9-1"] = node.stanzas["dkms", "1.0-1"] | {"Version": "0.9-1"}
    node.installed["dkms"] = "0.9-1"
    node.settle()
    status = node.root / "var/lib/dpkg/status"
    whole = r"(?s)(Package: dkms\n.*?Status: install) ok installed"
    status.write_text(re.sub(whole, r"\1 reinstreq half-installed", status.read_text(), count=1))
    record = {"boot_id": "earlier", "finished": False, "packages": {"dkms": "1.0-1"}}
    node.raw["updates"] = {"record": record, "reboot_required": False, "versions": None}
    change = node.plan(version="580").changes[-1]
    assert change.fix.operations == ("dkms=1.0-1",)
