"""The planner against real apt and Canonical's metadata: installed state by wanted version."""

import re

import pytest

from provisioner.model.finding import Disruption
from tests.packaging.archive import NEW_KERNEL, OLD_KERNEL
from tests.unit.world import find, ids

HEADERS = "linux-headers-generic"
FABRIC = "nvidia-fabricmanager-580 nvidia-fabricmanager-dev-580 nvidia-imex-580 libnvidia-nscq-580"
COMPUTE = "nvidia-headless-no-dkms-580-server-open nvidia-utils-580-server"
PREBUILT = f"linux-modules-nvidia-580-server-open-{OLD_KERNEL}"
META = "linux-modules-nvidia-580-server-open-generic"
# What a person asked apt for, on the old kernel and at 580.126.09 unless the state says otherwise.
STATES = {
    "compute": f"{COMPUTE} {PREBUILT}",
    "graphics": f"{COMPUTE} {PREBUILT} libnvidia-gl-580-server libnvidia-extra-580-server "
    "libnvidia-fbc1-580-server xserver-xorg-video-nvidia-580-server",
    "everything-dkms": f"nvidia-driver-580-server-open {HEADERS} nvidia-imex-580 "
    "libnvidia-nscq-580",
    "everything-prebuilt": f"nvidia-driver-580-server-open {META}",
    "headless": f"nvidia-headless-580-server nvidia-utils-580-server {HEADERS}",
    "hgx": f"{COMPUTE} {PREBUILT} {FABRIC}",
    "hgx-metapackage": f"cuda-drivers-fabricmanager-580 {HEADERS}",
    "hgx-once-570": f"{COMPUTE} {PREBUILT} {FABRIC} nvidia-fabricmanager-570=570.211.01-0ubuntu1* "
    "nvidia-utils-570-server=570.211.01-0ubuntu1*",
    "i386": f"nvidia-driver-580-server {HEADERS} libnvidia-gl-580-server:i386 "
    "libnvidia-compute-580-server:i386",
}
WANTED = {"580.126.20": "580.126.20", "595": "595.58.03", "535": "535.288.01"}


def jobs(node):
    """Each package of the driver by its job, worked out here without the product's help."""
    return {
        re.sub(r"-\d{3}(?=-|:|$)|-open", "", name): name
        for name in node.real()
        if re.search(r"(nvidia|cuda).*-\d{3}(-|:|$)", name)
        and not re.match("linux|nvidia-firm", name)
    }


def change(node, expected, **driver):
    """Plan and carry out a change, and check all that any change has to keep to."""
    before, had_dkms = jobs(node), "nvidia-dkms-server" in jobs(node) or "nvidia-dkms" in jobs(node)
    plan = node.plan(**driver)
    assert not [finding.summary for finding in plan.findings if finding.blocks]
    assert plan.changes[-1].disruption == Disruption.REBOOT
    node.carry_out(plan)

    after = jobs(node)
    dropped = [f.observed for f in plan.findings if f.id == "packages.metapackage_dropped"]
    assert sorted(name for job, name in before.items() if job not in after) == dropped
    assert {node.installed[name].split("-")[0] for name in after.values()} == {expected}
    assert {*after.values()} <= node.held
    assert any(job.startswith("nvidia-dkms") for job in after) == had_dkms
    # After a move of the kernel, the next pass lets go of the old one.
    left = ["pins.unwanted"] if "kernel.outdated" in ids(plan) else []
    assert ids(node.plan(**driver)) == left
    return dropped


@pytest.mark.parametrize("wanted", WANTED)
@pytest.mark.parametrize("state", STATES)
def test_a_change_keeps_every_companion_and_the_way_back_restores_them(node, state, wanted):
    node = node().install(STATES[state].split(), "580.126.09")
    if state.startswith("hgx"):
        node.with_nvswitches()
    first = {name: node.installed[name] for name in jobs(node).values()}

    dropped = change(node, WANTED[wanted], version=wanted)
    assert dropped == (["nvidia-driver-580-server-open"] if state == "everything-prebuilt" else [])
    change(node, "580.126.09", version="580.126.09")
    restored = {name: node.installed.get(name) for name in first if name not in dropped}
    assert restored.items() <= first.items()
    assert f"linux-image-{NEW_KERNEL}" not in node.installed


@pytest.mark.parametrize(
    ("release", "names", "there", "back"),
    [
        ("22.04", "nvidia-driver-535-server nvidia-imex-535", "580.126.20", "535.288.01"),
        ("24.04", "nvidia-driver-580-open", "595.58.03", "580.142"),
        ("26.04", "nvidia-driver-570-server nvidia-fabricmanager-570", "595.58.03", "580.126.20"),
    ],
)
def test_other_releases_and_the_desktop_series(node, release, names, there, back):
    node = node(release).install([*names.split(), HEADERS])
    first = {*jobs(node).values()}
    change(node, there, version=there[:3])
    change(node, back, version=back[:3])
    assert {name for name in jobs(node).values() if "no-dkms" not in name} == first


@pytest.mark.parametrize("version", ["580", "580.126.20", "595"])
def test_a_change_of_flavour_takes_the_metapackages_along(node, version):
    node = node().install([*STATES["everything-dkms"].split()], "580.126.09")
    expected = WANTED.get(version, "580.126.09")
    change(node, expected, version=version, flavor="proprietary")
    assert not [name for name in node.installed if "-open" in name]
    change(node, expected, version=version, flavor="open")
    assert f"nvidia-driver-{expected[:3]}-server-open" in node.installed


def test_the_metapackage_stays_where_the_modules_one_can_follow(node):
    node = node().install(STATES["everything-prebuilt"].split(), kernel=NEW_KERNEL)
    assert change(node, "595.58.03", version="595", modules="prebuilt") == []


@pytest.mark.parametrize("secure_boot", [False, True])
def test_dkms_that_only_a_dependency_asks_for_is_refused(node, secure_boot):
    names = ["cuda-drivers-fabricmanager-580", "linux-modules-nvidia-580-server-generic"]
    node = node().install(names, "580.126.09").with_nvswitches()
    node.raw["driver"].update(secure_boot=secure_boot, mok="is not enrolled")
    plan = node.plan(version="580.126.20", modules="auto" if secure_boot else "prebuilt")
    assert plan.changes == []
    assert find(plan, "packages.unplanned_module").observed == "nvidia-dkms-580-server"


@pytest.mark.parametrize("gone", ["nvidia-imex", "nvidia-fabricmanager-dev"])
def test_a_companion_without_a_successor_is_named(node, gone):
    node = node(without=(f"{gone}-595",)).install(STATES["hgx"].split()).with_nvswitches()
    plan = node.plan(version="595")
    assert (find(plan, "packages.no_successor").observed, plan.changes) == (f"{gone}-580", [])


@pytest.mark.parametrize("gone", ["libnvidia-gl", "libnvidia-fbc1"])
def test_a_metapackage_does_not_stand_in_for_a_part_that_has_no_successor(node, gone):
    node = node(without=(f"{gone}-595-server", f"{gone}-595")).install(
        STATES["everything-dkms"].split()
    )
    plan = node.plan(version="595")
    assert (find(plan, "packages.no_successor").observed, plan.changes) == (
        f"{gone}-580-server",
        [],
    )


@pytest.mark.parametrize("has_successor", [True, False])
def test_lustre_follows_a_move_of_the_kernel_or_stops_it(node, has_successor):
    old, new = (f"lustre-client-modules-{kernel}" for kernel in (OLD_KERNEL, NEW_KERNEL))
    gone = (PREBUILT.replace("580", "595"), *([] if has_successor else [new]))
    node = node(without=gone).install([*STATES["compute"].split(), old])
    if has_successor:
        change(node, "595.58.03", version="595")
        assert {f"linux-image-{NEW_KERNEL}", new} <= node.installed.keys()
    else:
        plan = node.plan(version="595")
        assert (find(plan, "packages.stranded_modules").observed, plan.changes) == (old, [])


@pytest.mark.parametrize("release", ["24.04", "26.04"])
def test_a_transitional_fabric_manager_is_no_fault(node, release):
    names = f"{COMPUTE} {PREBUILT} nvidia-fabricmanager-570".split()
    node = node(release).install(names).with_nvswitches()
    assert {"nvidia-fabricmanager-570", "nvidia-fabricmanager-580"} <= node.installed.keys()
    node.held = {*node.installed}
    node.settle()
    assert "fabric_manager.version" not in ids(node.plan(version="580"))


@pytest.mark.parametrize(("branch", "successor"), [("550", "570"), ("570", "580"), ("590", "595")])
def test_a_retired_branch_is_refused(node, branch, successor):
    plan = node().install([]).plan(version=branch)
    assert (find(plan, "driver.other_branch").observed, plan.changes) == (successor, [])


@pytest.mark.parametrize("version", ["550.54.15", "570.211.01"])
def test_a_retired_branchs_last_build_can_be_named_in_full_and_left(node, version):
    node = node().install([])
    node.carry_out(node.plan(version=version))
    assert node.driver() == version
    assert ids(node.plan(version=version[:3])) == []
    change(node, "580.126.20", version="580")


def test_a_negative_priority_is_respected_and_quoted(node):
    rule = "# Frozen\nPackage: nvidia-utils-595*\nPin: release o=Ubuntu\nPin-Priority: -1\n"
    node = node(preferences=rule).install(STATES["compute"].split())
    plan = node.plan(version="595")
    assert plan.changes == []
    summary = find(plan, "driver.unavailable").summary
    assert "etc/apt/preferences, line 4, hides nvidia-utils-595-server" in summary
