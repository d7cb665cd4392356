"""Third parties' modules, and moves of the boot kernel."""

import pytest

from provisioner.model.finding import Disruption
from tests.unit.components.test_platform import hgx
from tests.unit.components.test_red_hat import CDN, NEW, OLD, OPERATOR, RedHat, request
from tests.unit.world import DRIVER, KERNEL, NEWER, World, find, ids, installs, ubuntu_driver

STRANDED = "packages.stranded_modules"


def module(name, **more):
    return {"name": name, "path": f"/lib/modules/x/updates/{name}.ko", **more}


def has(world, release, *modules, lacks=()):
    described = {"third_party": list(modules), "lacks": list(lacks)}
    world.raw["packages"].setdefault("modules", {})[release] = described
    world.installed |= {m["package"]: "1-1" for m in modules if "package" in m}
    return world


def moving(*modules):
    """A bare node, whose driver has modules only for a newer kernel."""
    world = World().offer(ubuntu_driver(DRIVER)).offer_prebuilt(NEWER, meta="generic")
    return has(world.offer({"linux-image-generic": "2"}, f"linux-image-{NEWER}"), KERNEL, *modules)


def test_moving_the_boot_kernel_is_never_safe():
    assert find(moving().plan(), "kernel.outdated").disruption == Disruption.REBOOT
    plan = RedHat().headers(NEW, CDN).plan(**OPERATOR)
    assert find(plan, "kernel.outdated").disruption == Disruption.REBOOT


@pytest.mark.parametrize(
    ("described", "offer", "named"),
    [
        (
            {"package": f"lustre-client-modules-{KERNEL}"},
            {f"lustre-client-modules-{NEWER}": "2.15-1"},
            f"lustre-client-modules-{KERNEL}",
        ),
        (
            {"package": f"linux-modules-nvidia-fs-{KERNEL}"},
            {f"linux-modules-nvidia-fs-{NEWER}": "6.8.0-94.95"},
            f"linux-modules-nvidia-fs-{KERNEL}",
        ),
        (
            {"package": "mlnx-ofed-kernel-modules"},
            {"mlnx-ofed-kernel-modules": f"24.10-1.kver.{NEWER}"},
            "mlnx-ofed-kernel-modules",
        ),
        ({"dkms": "zfs/2.2.2", "rebuilds": True}, {f"linux-headers-{NEWER}": "1"}, "zfs/2.2.2"),
    ],
)
def test_a_module_is_brought_along_or_the_move_is_refused(described, offer, named):
    world = moving(module("theirs", **described))
    world.offer({"mlnx-ofed-kernel-modules": "25.1-1.kver.6.8.0-941-generic"})
    plan = world.plan()
    assert (named in find(plan, STRANDED).summary, plan.changes) == (True, [])
    assert offer.keys() <= installs(world.offer(offer).plan())


@pytest.mark.parametrize(
    ("described", "words"), [({}, "no package owns"), ({"dkms": "gdrdrv/2.5"}, "AUTOINSTALL")]
)
def test_a_module_that_nothing_would_rebuild_stops_the_move(described, words):
    plan = moving(module("gdrdrv", **described)).offer({f"linux-headers-{NEWER}": "1"}).plan()
    refusal = find(plan, STRANDED)
    assert (refusal.observed, words in refusal.summary, plan.changes) == ("gdrdrv", True, [])


def test_the_kernels_own_extra_modules_move_too():
    world = moving().offer({f"linux-modules-extra-{NEWER}": "1"})
    assert f"linux-modules-extra-{NEWER}" not in installs(world.plan())
    world.installed[f"linux-modules-extra-{KERNEL}"] = "1"
    assert f"linux-modules-extra-{NEWER}" in installs(world.plan())


def test_an_operator_node_keeps_its_kmods():
    world = RedHat().headers(NEW, CDN)
    has(world, f"{OLD}.x86_64", module("lustre", package="kmod-lustre-client"))
    world.offer({"kmod-lustre-client": "2.15.7-1.el9"}, index="lustre")
    assert "kmod-lustre-client" in find(world.plan(**OPERATOR), STRANDED).summary
    built = f"2.15.7-1.{NEW.replace('-', '_')}"
    world.offer({"kmod-lustre-client": built}, index="lustre")
    assert f"kmod-lustre-client={built}" in request(world.plan(**OPERATOR)).install


def test_no_reboot_leads_into_a_kernel_that_lacks_a_module():
    world = World().converged().load("580.95.05")
    world.add_kernel(NEWER, DRIVER, headers=True)
    zfs = module("zfs", dkms="zfs/2.2.2", rebuilds=True)
    plan = has(has(world, KERNEL, zfs), NEWER, lacks=["zfs"]).plan()
    assert f"dkms install zfs/2.2.2 -k {NEWER}" in find(plan, STRANDED).summary
    assert (plan.changes, plan.has_withheld_fix) == ([], True)
    assert find(plan, "rollout.reboot_withheld").observed == STRANDED
    assert [change.fix.step for change in has(world, NEWER, zfs).plan().changes] == ["reboot"]


def test_a_kernel_that_someone_else_installed_gets_the_modules():
    world = World().converged().offer({f"lustre-client-modules-{NEWER}": "2-1"})
    world.add_kernel(NEWER, DRIVER)
    has(world, KERNEL, module("lustre", package=f"lustre-client-modules-{KERNEL}"))
    plan = has(world, NEWER, lacks=["lustre"]).plan(pin=False)
    assert installs(plan) == {f"lustre-client-modules-{NEWER}"}


def test_nvlink_5_gets_the_package_that_has_ib_umad():
    world, extra = has(hgx(), KERNEL, lacks=["ib_umad"]), f"linux-modules-extra-{KERNEL}"
    assert world.plan().findings == ()
    world.raw["pci"]["switch_managers"], world.raw["fabric"]["has_umad"] = 1, True
    world.installed |= {"nvlsm": "1", "infiniband-diags": "1"}
    assert ids(world.plan(), "warning") == ["fabric_manager.kernel_module"]
    assert installs(world.offer({extra: "1"}).plan()) == {extra}


@pytest.mark.parametrize(
    ("package", "successor"),
    [
        (f"lustre-client-modules-{KERNEL}", f"lustre-client-modules-{NEWER}"),
        ("mlnx-ofed-kernel-dkms", f"linux-headers-{NEWER}"),
    ],
)
def test_a_package_counts_by_its_name_where_no_file_of_it_was_seen(package, successor):
    world = moving()
    world.installed |= dict.fromkeys([package, f"linux-modules-{KERNEL}", "dh-dkms"], "1-1")
    assert find(world.plan(), STRANDED).observed == package
    assert successor in installs(world.offer({successor: "1-1"}).plan())
