"""`--update` against real apt and Canonical's metadata."""

import re

import pytest

from provisioner.components.updates.wanted import Updates, Versions
from tests.packaging import archive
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


def pinned(package, version, priority=1001):
    return f"Package: {package}\nPin: version {version}\nPin-Priority: {priority}\n\n"


def add_version(node, name, version, depends="", **fields):
    """Publish it in a repository of its own."""
    folder = node.root / f"{name}_{version}"
    folder.mkdir()
    stanza = archive.package(name, version, depends, **fields)
    (folder / "Packages").write_text(archive.text_of([stanza], Filename="none.deb", Size="1"))
    with (node.root / "etc/apt/sources.list").open("a") as sources:
        sources.write(f"deb [trusted=yes] file:{folder} ./\n")
    node.archive_id = (node.archive_id, name, version)


def moved(plan):
    fixes = [change.fix for change in plan.changes if change.fix.step == "transact"]
    return [str(move) for fix in fixes for move in fix.moves]


def test_a_kernel_and_a_driver_that_apts_preferences_freeze_stay(node):
    frozen = pinned("linux-image-generic", "6.8.0-90.1") + pinned("*nvidia*", f"{OLD}*")
    node = node(preferences=frozen).install(STATES["everything-dkms"].split(), OLD)
    plan = update(node, "driver", "kernel")
    left = [each.observed for each in plan.findings if each.id == "updates.unavailable"]
    assert (moved(plan), left) == ([], ["the driver", "the kernel"])


def test_like_nodes_take_no_package_past_this_nodes_preferences(node):
    preferences = pinned("dkms", "1.1-1") + pinned("ocl-icd-libopencl1", "2.0-1", -1)
    node = node(preferences=preferences)
    node.install([*STATES["everything-dkms"].split(), "ocl-icd-libopencl1"], OLD)
    for name, version in [("dkms", "1.1-1"), ("dkms", "2.0-1"), ("ocl-icd-libopencl1", "2.0-1")]:
        add_version(node, name, version)
    goal = {"dkms": "2.0-1", "ocl-icd-libopencl1": "2.0-1"}
    installed = dict.fromkeys(goal, "1.0-1")
    node.raw["updates"] = {"record": None, "reboot_required": False, "versions": installed}
    plan = update(node, "system", versions=Versions(OLD, OLD_KERNEL, goal))
    assert moved(plan) == ["~ dkms 1.0-1 -> 1.1-1"]


def test_a_system_update_names_what_it_leaves_behind(node):
    node = node().install([*STATES["everything-dkms"].split(), "ocl-icd-libopencl1"], OLD)
    add_version(node, "dkms", "2.0-1", "linux-image-generic (>= 6.8.0-94)")
    add_version(node, "ocl-icd-libopencl1", "2.0-1", **{"Phased-Update-Percentage": "99"})
    plan = update(node, "system")
    assert (moved(plan), find(plan, "updates.kept").observed) == ([], "dkms, ocl-icd-libopencl1")


def test_a_kernel_that_a_power_cut_left_without_its_own_modules_gets_them(node):
    node = node().install(STATES["everything-dkms"].split(), OLD)
    image, extra = f"linux-image-{NEW_KERNEL}", f"linux-modules-extra-{NEW_KERNEL}"
    add_version(node, extra, "6.8.0-94.1", image)
    planned = dict.fromkeys([image, extra], "6.8.0-94.1")
    record = {"boot_id": "earlier", "finished": False, "packages": planned}
    node.raw["updates"] = {"record": record, "reboot_required": False, "versions": None}
    assert "packages.interrupted" not in ids(node.plan(version="580"))

    node.installed[image] = "6.8.0-94.1"
    node.settle()
    status = node.root / "var/lib/dpkg/status"
    whole = rf"(?s)(Package: {image}\n.*?Status: install ok) installed"
    status.write_text(re.sub(whole, r"\1 unpacked", status.read_text(), count=1))
    fix = node.plan(version="580").changes[-1].fix
    assert (fix.request.finish, fix.operations) == ((image,), (f"{extra}=6.8.0-94.1",))
