"""Companions outside Ubuntu's archive, which tests/packaging covers, and the solver's surprises."""

import pytest

from provisioner.model.finding import Disruption
from tests.unit.components.test_driver import FLAT
from tests.unit.components.test_red_hat import CDN, OLD, RedHat, request
from tests.unit.world import DRIVER, KERNEL, NEWER, World, find, ids, installs, ubuntu_driver

V570, V595 = "570.211.01", "595.91.07"
# NVIDIA's apt repository: the fabric's packages lose the branch at 580, and the rest at 590.
APT = {
    V570: "libnvidia-compute-570 nvidia-dkms-570-open libnvidia-gl-570 nvidia-open-570 "
    "nvidia-imex-570 libnvidia-nscq-570 libnvsdm-570 nvidia-fabricmanager-dev-570 "
    "libnvidia-gl-570:i386 nvidia-settings libxnvctrl0",
    DRIVER: "libnvidia-compute-580 nvidia-dkms-580-open libnvidia-gl-580 nvidia-open-580 "
    "nvidia-imex libnvidia-nscq libnvsdm nvidia-fabricmanager-dev "
    "libnvidia-gl-580:i386 nvidia-settings libxnvctrl0",
    V595: "libnvidia-compute nvidia-dkms-open libnvidia-gl nvidia-open "
    "nvidia-imex libnvidia-nscq libnvsdm nvidia-fabricmanager-dev "
    "libnvidia-gl:i386 nvidia-settings libxnvctrl0",
}
COMMON_RPMS = "nvidia-driver-cuda kmod-nvidia-open-dkms xorg-x11-nvidia nvidia-driver-libs:i686"
RPMS = {
    V570: f"{COMMON_RPMS} nvidia-fabric-manager nvidia-fabric-manager-devel nvidia-imex-570",
    DRIVER: f"{COMMON_RPMS} nvidia-fabricmanager nvidia-fabricmanager-devel nvidia-imex",
}


def running(world, names, version, suffix="-1"):
    world.installed |= dict.fromkeys(names.split(), version + suffix)
    world.add_kernel(world.raw["kernel"]["running"], version, headers=True, dkms=True)
    world.add_libraries(version)
    world.raw["driver"].update(smi="nvidia-smi")
    return world.load(version)


def from_nvidia(version, more=""):
    world = running(World(), f"{APT[version]} {more}", version)
    for each, names in APT.items():
        world.offer(dict.fromkeys(names.split(), f"{each}-1"), index=FLAT)
    return world


def to(world, version, **driver):
    return world.plan(driver={"version": version, **driver}, persistence=False)


def outcome(world, plan):
    """The driver's packages afterwards, and whether all of them are held."""
    fix = next(change.fix for change in plan.changes if change.fix.step == "transact")
    after = world.installed | dict(x.split("=") for x in fix.operations if "=" in x)
    kept = {n: v for n, v in after.items() if f"{n}-" not in fix.operations and "linux-" not in n}
    kept = {n: v for n, v in kept.items() if not n.startswith(("kernel", "gcc", "cuda-compat"))}
    assert kept.keys() <= {*fix.hold}
    return {name: version.split(":")[-1].split("-")[0] for name, version in kept.items()}


@pytest.mark.parametrize(("old", "new"), [(a, b) for a in APT for b in APT if a != b])
def test_nvidias_renames_are_followed_in_both_directions(old, new):
    world = from_nvidia(old)
    plan = to(world, new[:3], source="nvidia")
    assert outcome(world, plan) == dict.fromkeys(APT[new].split(), new)


@pytest.mark.parametrize(("old", "new"), [(V570, DRIVER), (DRIVER, V570)])
def test_the_same_holds_with_dnf(old, new):
    world = running(RedHat().headers(OLD, CDN), RPMS[old], old, "-1.el9")
    world.offer({"gcc-c++": "11-1"}, index=CDN)
    for each, names in RPMS.items():
        world.offer(dict.fromkeys(names.split(), f"3:{each}-1.el9"), index="provisioner-cuda")
    assert outcome(world, to(world, new[:3])) == dict.fromkeys(RPMS[new].split(), new)


def test_the_other_flavour_has_another_metapackage():
    world = from_nvidia(V595).offer(
        {"cuda-drivers": f"{V595}-1", "nvidia-dkms": f"{V595}-1"}, "", FLAT
    )
    asked = request(to(world, "595", flavor="proprietary"))
    assert asked.install == ("cuda-drivers", "nvidia-dkms")
    assert asked.remove == ("nvidia-dkms-open", "nvidia-open")


def test_debians_own_packages_give_way_to_nvidias():
    names = "libnvidia-ml1 libcuda1 nvidia-smi nvidia-open-kernel-dkms nvidia-vulkan-icd"
    world = running(World("debian-13"), f"{names} nvidia-alternative", "550.163.01")
    world.raw["packages"]["depends"] = {"libnvidia-ml1": ["nvidia-alternative"]}
    new = ["nvidia-driver-cuda", "nvidia-kernel-open-dkms", "libcuda1"]
    world.offer(dict.fromkeys(new, f"{V595}-1"), index=FLAT)
    assert find(to(world, "595"), "packages.no_successor").observed == "nvidia-vulkan-icd"
    world.offer({"nvidia-vulkan-icd": f"{V595}-1"}, index=FLAT)
    assert outcome(world, to(world, "595")) == dict.fromkeys([*new, "nvidia-vulkan-icd"], V595)


def test_a_package_of_any_name_follows_if_it_has_the_drivers_version():
    world = from_nvidia(DRIVER, "libnvfuture-580 cuda-compat-13-0")
    refusal = find(to(world, "595", source="nvidia"), "packages.no_successor")
    assert refusal.observed == "libnvfuture-580"
    world.offer({"libnvfuture": f"{V595}-1"}, index=FLAT)
    assert outcome(world, to(world, "595", source="nvidia"))["libnvfuture"] == V595


def test_a_pinning_package_gets_its_successor():
    world = from_nvidia(DRIVER).offer({"nvidia-driver-pinning-595": "595-1"}, index=FLAT)
    world.installed["nvidia-driver-pinning-580"] = "580-1"
    asked = request(to(world, "595", source="nvidia"))
    assert "nvidia-driver-pinning-595" in asked.install
    assert "nvidia-driver-pinning-580" in asked.remove


def test_a_companion_that_lags_holds_the_driver_to_an_earlier_patch():
    newest = ["libnvidia-compute", "nvidia-dkms-open"]
    world = from_nvidia(DRIVER).offer(dict.fromkeys(newest, "595.99.01-1"), index=FLAT)
    assert find(to(world, "595", source="nvidia"), "driver.version").package_request.driver == V595
    assert "packages.no_successor" in ids(to(world, "595.99.01", source="nvidia"))


def test_a_companion_that_cannot_be_had_again_leaves_no_way_back():
    world = from_nvidia(DRIVER)
    world.offered = [row for row in world.offered if row[:2] != ("nvidia-imex", f"{DRIVER}-1")]
    warning = find(to(world, "595", source="nvidia"), "packages.no_rollback")
    assert warning.observed == f"nvidia-imex {DRIVER}"


def test_a_companion_that_the_solver_removes_unasked_is_refused():
    world = from_nvidia(DRIVER)
    world.solution = ["nvidia-imex-"]
    plan = to(world, "595", source="nvidia")
    assert (find(plan, "packages.no_successor").observed, plan.changes) == ("nvidia-imex", [])


@pytest.mark.parametrize(
    ("surprise", "id"),
    [
        ("libnvidia-gl-580-server-", "packages.no_successor"),
        (f"nvidia-dkms-580-server-open={DRIVER}-1", "packages.unplanned_module"),
        (f"linux-image-{NEWER}=1", "kernel.unsupported"),
    ],
)
def test_a_transaction_that_is_not_about_the_driver_is_judged_too(surprise, id):
    world = World().converged()
    world.installed["libnvidia-gl-580-server"] = f"{DRIVER}-1"
    world.offer(dict.fromkeys([n for n in world.installed if "container" in n], "1.21.0-1"))
    assert world.plan(toolkit={"version": "1.21.0"}).changes
    world.solution = [surprise]
    plan = world.plan(toolkit={"version": "1.21.0"})
    assert (ids(plan)[-1], plan.changes) == (id, [])


@pytest.mark.parametrize(
    ("modules", "secure_boot", "words"),
    [("prebuilt", False, "driver.modules is prebuilt"), ("auto", True, "Secure Boot would refuse")],
)
def test_dkms_that_a_dependency_brings_is_refused(modules, secure_boot, words):
    world = World().converged().offer(ubuntu_driver(V595))
    world.offer_prebuilt(KERNEL, V595, "595-server-open")
    if secure_boot:
        world.enforce_secure_boot()
    world.solution = [f"nvidia-dkms-595-server-open={V595}-0ubuntu0.24.04.1"]
    plan = world.plan(driver={"version": "595", "modules": modules})
    assert (words in find(plan, "packages.unplanned_module").summary, plan.changes) == (True, [])


def test_the_xorg_driver_and_libxnvctrl_are_held():
    world = World().converged()
    world.installed |= {"xorg-x11-nvidia": f"3:{DRIVER}-1", "libxnvctrl0": "510.47.03-1"}
    assert find(world.plan(), "pins.missing").fix.hold == ("libxnvctrl0", "xorg-x11-nvidia")


def test_an_epoch_is_not_taken_for_the_branch():
    world = RedHat().headers(OLD, CDN).driver()
    for version in ("3:580.95.05-1", f"3:{V595}-1"):
        world.offer({"nvidia-modprobe": version}, index="provisioner-cuda")
    assert request(world.plan()).prefer["nvidia-modprobe"] == "3:580.95.05-1"


@pytest.mark.parametrize("offered_by", ["archive", "nvidia", "neither"])
def test_a_driver_is_repaired_from_the_repository_that_offers_its_version(offered_by):
    """26.04's release pocket numbers its packages as NVIDIA does."""
    names = "libnvidia-compute-580 nvidia-headless-no-dkms-580-open nvidia-dkms-580-open"
    world = running(World("ubuntu-26.04"), names, DRIVER, "-0ubuntu3")
    world.raw["driver"]["smi"] = None
    world.raw["packages"]["sources"] = {"/cuda.list": "deb https://nvidia/ubuntu2604/x86_64 /"}
    own = {"archive": "-0ubuntu4", "nvidia": "-1ubuntu1"} | {offered_by: "-0ubuntu3"}
    everything = [*names.split(), "nvidia-utils-580"]
    world.offer(dict.fromkeys(everything, DRIVER + own["archive"]))
    world.offer(dict.fromkeys(everything, DRIVER + own["nvidia"]), index=FLAT)
    expected = DRIVER + own["nvidia" if offered_by == "nvidia" else "archive"]
    assert request(world.plan()).prefer["nvidia-utils-580"] == expected


def tray(imex=DRIVER, state="Completed, Success"):
    world = World(devices=("2941", "2941")).converged().offer(ubuntu_driver(DRIVER))
    out = f"index, fabric.state, fabric.status\n0, {state}"
    world.raw["fabric"] = {"query": {"rc": 0, "out": out, "err": ""}}
    if imex:
        world.installed["nvidia-imex-580"] = f"{imex}-1"
        world.held.add("nvidia-imex-580")
        world.raw["state"]["holds"].append("nvidia-imex-580")
    return world.offer({"nvidia-imex-580": f"{DRIVER}-1"})


def test_a_gb200_tray_must_be_in_the_fabric():
    assert tray().plan().findings == tray(state="[N/A], [N/A]").plan().findings == ()
    plan = tray(state="In Progress, [N/A]").plan()
    assert (ids(plan), plan.changes) == (["fabric_manager.unhealthy"], [])


def test_imex_is_kept_at_the_drivers_version_and_its_unit_is_left_alone():
    plan = tray(imex=None).plan()
    assert (ids(plan, "warning"), plan.changes) == (["imex.missing"], [])
    plan = tray(imex="580.95.05").plan()
    [change] = plan.changes
    assert (ids(plan), installs(plan)) == (["imex.version"], {"nvidia-imex-580"})
    assert change.disruption == Disruption.RESTART


@pytest.mark.parametrize(("reached", "wanted"), [(V595, "595"), (DRIVER, "595"), (V595, "580")])
def test_a_companion_is_not_forgotten_when_a_change_is_cut_off(reached, wanted):
    world = from_nvidia(reached)
    del world.installed["nvidia-imex"]
    world.raw["packages"]["owed"] = [f"nvidia-imex={V595}-1"]
    assert outcome(world, to(world, wanted, source="nvidia"))["nvidia-imex"][:3] == wanted
