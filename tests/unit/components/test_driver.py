import pytest

from provisioner.components.node import Node
from provisioner.model.finding import Disruption
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.status import Status
from tests.unit.world import DRIVER, KERNEL, NEWER, World, find, ids, installs, ubuntu_driver

USERSPACE = {
    "libnvidia-compute-580-server",
    "nvidia-headless-no-dkms-580-server-open",
    "nvidia-utils-580-server",
}
MODULES = "linux-modules-nvidia-580-server-open-"
FLAT = "https://nvidia "


def stocked(**options):
    return World(**options).offer(ubuntu_driver(DRIVER))


def test_a_converged_node_has_no_findings_and_is_asked_nothing():
    world = World().converged().offer(ubuntu_driver("580.200.01"))
    assert (world.plan().findings, world.asked) == ((), [])


def test_prebuilt_modules_come_before_dkms_and_the_kernel_stays():
    world = stocked().offer_prebuilt(KERNEL).offer_prebuilt(NEWER, meta="generic")
    world.offer({f"linux-headers-{KERNEL}": "1"}).offer(
        {"linux-image-generic": "2"}, f"linux-image-{NEWER}"
    )
    plan = world.plan()
    assert installs(plan) == USERSPACE | {MODULES + KERNEL}
    assert (plan.changes[-1].disruption, plan.forecast) == (Disruption.SAFE, Disruption.REBOOT)


def test_dkms_takes_the_headers_of_the_exact_kernel():
    world = stocked().offer({f"linux-headers-{KERNEL}": "1"})
    world.offer({"linux-headers-generic": "2"}, f"linux-headers-{NEWER}")
    assert installs(world.plan()) == USERSPACE | {
        "nvidia-dkms-580-server-open",
        f"linux-headers-{KERNEL}",
    }


@pytest.mark.parametrize(
    ("release", "image_meta", "module_meta"),
    [
        (KERNEL, "generic-hwe-24.04", "generic-hwe-24.04"),
        (KERNEL, "virtual", "generic"),
        ("6.8.0-1018-aws", "aws", "aws"),
        ("6.8.0-90-generic-64k", "generic-64k", "generic-64k"),
        ("6.8.0-1010-nvidia-64k", "nvidia-64k", "nvidia-64k"),
    ],
)
def test_the_flavour_is_that_of_the_installed_metapackage(release, image_meta, module_meta):
    world = stocked(kernel=release).offer_prebuilt(release, meta=module_meta)
    world.installed = {f"linux-image-{image_meta}": "6.8.0-90.91"}
    assert installs(world.plan()) == USERSPACE | {MODULES + release, MODULES + module_meta}


def test_the_kernel_moves_only_when_needed_permitted_and_possible():
    world = stocked().offer_prebuilt(KERNEL, "580.65.06").offer_prebuilt(NEWER, meta="generic")
    world.offer({"linux-image-generic": "2"}, f"linux-image-{NEWER}, linux-firmware")
    plan = world.plan()
    assert installs(plan) == USERSPACE | {
        MODULES + NEWER,
        MODULES + "generic",
        "linux-image-generic",
    }
    assert find(plan, "kernel.outdated").wanted == NEWER

    assert (
        "if-needed" in find(world.plan(kernel={"upgrade": "never"}), "kernel.unsupported").summary
    )
    world.raw["kernel"]["grub_menu"] = (
        f"set default=\"mine\"\nmenuentry 'mine' {{\nlinux /vmlinuz-{KERNEL}\n}}"
    )
    assert "boot loader" in find(world.plan(), "kernel.unsupported").summary


def test_a_full_upgrade_goes_only_with_a_driver_change_and_needs_a_reboot():
    world = stocked().offer_prebuilt(KERNEL)
    [change] = world.plan(kernel={"upgrade": "full"}).changes
    assert (change.fix.request.upgrade, change.disruption) == (True, Disruption.REBOOT)
    assert World().converged().plan(kernel={"upgrade": "full"}).findings == ()


def test_the_newest_of_the_branch_is_taken_unless_the_version_is_exact():
    world = stocked().offer(ubuntu_driver("580.95.05")).offer({f"linux-headers-{KERNEL}": "1"})
    assert find(world.plan(), "driver.missing").package_request.driver == DRIVER
    assert (
        find(world.plan(driver={"version": "580.95.05"}), "driver.missing").package_request.driver
        == "580.95.05"
    )
    refusal = find(world.plan(driver={"version": "580.1"}), "driver.unavailable")
    assert refusal.observed == f"580.95.05, {DRIVER}"


def test_debians_open_module_holds_the_libraries_back_to_its_own_version():
    world = World("debian-12", kernel="6.1.0-50-amd64").offer({"linux-headers-6.1.0-50-amd64": "1"})
    libraries = ["libnvidia-ml1", "libcuda1", "nvidia-smi", "nvidia-kernel-dkms"]
    world.offer(dict.fromkeys(libraries, "535.309.01-0+deb12u1"))
    world.offer(dict.fromkeys([*libraries, "nvidia-open-kernel-dkms"], "535.261.03-1"))
    world.offer({"nvidia-persistenced": "535.171.04-1~deb12u1"})
    package_request = find(
        world.plan(driver={"version": "535", "flavor": "open"}), "driver.missing"
    ).package_request
    assert package_request.transaction.prefer["libcuda1"] == "535.261.03-1"
    assert "nvidia-persistenced" in package_request.transaction.install
    assert (
        find(world.plan(driver={"version": "535"}), "driver.missing").package_request.driver
        == "535.309.01"
    )


@pytest.mark.parametrize(
    ("os", "machine", "version", "names", "url"),
    [
        (
            "ubuntu-22.04",
            "x86_64",
            DRIVER,
            ["libnvidia-compute-580", "nvidia-dkms-580-open"],
            "ubuntu2204/x86_64/3bf863cc.pub",
        ),
        (
            "ubuntu-26.04",
            "aarch64",
            "610.57.04",
            ["libnvidia-compute", "nvidia-dkms-open"],
            "ubuntu2604/sbsa/60DF8A40.pub",
        ),
        (
            "debian-13",
            "aarch64",
            "595.91.07",
            ["nvidia-driver-cuda", "nvidia-kernel-open-dkms"],
            "debian13/sbsa/8793F200.pub",
        ),
    ],
)
def test_nvidias_repository_has_its_own_names(os, machine, version, names, url):
    world = World(os, machine).offer(dict.fromkeys(names, f"{version}-1"), index=FLAT)
    world.add_kernel(KERNEL, headers=True)
    plan = world.plan(driver={"version": version[:3]})
    assert installs(plan) == set(names)
    [source] = plan.changes[0].fix.sources
    assert source["key_url"] == f"https://developer.download.nvidia.com/compute/cuda/repos/{url}"


def test_a_package_of_the_same_name_is_not_taken_from_the_other_source():
    world = World().offer(ubuntu_driver(DRIVER, series="")).offer({f"linux-headers-{KERNEL}": "1"})
    world.offer({"libnvidia-compute-580": f"{DRIVER}-1ubuntu1"}, index=FLAT)
    prefer = find(world.plan(), "driver.missing").package_request.transaction.prefer
    assert prefer["libnvidia-compute-580"] == f"{DRIVER}-0ubuntu0.24.04.1"


@pytest.mark.parametrize(
    ("extra", "id"),
    [
        ("libnvidia-cfg1-595-server=595.91.07-1", "driver.other_branch"),
        ("libnvidia-cfg1-580-server=580.95.05-1", "driver.versions_differ"),
        ("kubelet-", "packages.removes"),
        ("nvidia-fabricmanager-580-", "packages.removes"),
        (f"linux-image-{NEWER}=1", "kernel.unsupported"),
    ],
)
def test_a_simulation_that_goes_astray_is_refused(extra, id):
    world = stocked().offer_prebuilt(KERNEL)
    world.solution = [extra]
    plan = world.plan()
    assert (id in ids(plan), plan.changes) == (True, [])


@pytest.mark.parametrize(
    ("devices", "driver", "module"),
    [
        (["1db4"], {}, "nvidia-dkms-580-server"),
        (["1eb8", "1db4"], {}, "nvidia-dkms-580-server"),
        (["2342"], {}, "nvidia-dkms-580-server-open"),
        (["2330"], {}, "nvidia-dkms-580-server-open"),
        (["2330"], {"flavor": "proprietary"}, "nvidia-dkms-580-server"),
        (["3fff"], {}, "nvidia-dkms-580-server-open"),
    ],
)
def test_the_gpus_choose_the_flavour(devices, driver, module):
    world = stocked(devices=devices).offer(ubuntu_driver(DRIVER, opened=""))
    world.add_kernel(KERNEL, headers=True)
    assert module in installs(world.plan(driver=driver))


@pytest.mark.parametrize(
    ("devices", "driver", "words"),
    [
        (["2901"], {"flavor": "proprietary"}, "need open"),
        (["2901"], {"version": "550"}, "570 or newer"),
        (["1db4"], {"version": "595"}, "580 or older"),
        (["1db4", "2901"], {}, "no driver fits"),
    ],
)
def test_a_driver_that_cannot_run_the_gpus_is_refused(devices, driver, words):
    assert (
        words in find(World(devices=devices).plan(driver=driver), "driver.unsupported_gpu").summary
    )


def test_a_library_that_no_package_owns_is_left_alone():
    world = World().converged()
    world.installed = {}
    plan = world.plan()
    assert (find(plan, "driver.runfile").observed, plan.changes) == (DRIVER, [])


def test_no_reboot_is_planned_without_a_module_for_the_next_kernel():
    world = World().converged().load("580.95.05")
    assert [c.fix.step for c in world.plan().changes] == ["reboot"]
    world.add_kernel(NEWER)
    assert "reboot" not in [c.fix.step for c in world.plan().changes]


def test_replacing_a_loaded_drivers_packages_is_a_reboot_and_adding_a_module_is_not():
    world = World().converged().offer_prebuilt(NEWER)
    world.add_kernel(NEWER)
    assert find(world.plan(), "driver.next_boot").disruption == Disruption.SAFE
    world.raw["smi"]["holders"] = {"7": "python3"}
    assert find(world.plan(), "driver.next_boot").disruption == Disruption.RESTART

    world.offered = []
    world.offer(ubuntu_driver("580.200.01")).offer_prebuilt(NEWER, "580.200.01")
    assert find(world.plan(), "driver.next_boot").disruption == Disruption.REBOOT


@pytest.mark.parametrize(
    ("mokutil", "reboots"),
    [
        ("is not enrolled", False),
        ("is already enrolled", True),
        ("is already in the enrollment request", False),
    ],
)
def test_secure_boot_is_not_rebooted_into_a_module_that_it_would_refuse(mokutil, reboots):
    world = World().converged().load("580.95.05")
    world.add_kernel(KERNEL, DRIVER, dkms=True)
    world.enforce_secure_boot(f"/var/lib/dkms/mok.pub {mokutil}")
    plan = world.plan(driver={"modules": "dkms"})
    assert (bool(plan.changes), "driver.untrusted_module" in ids(plan)) == (reboots, not reboots)


def test_a_loaded_driver_that_finds_no_gpu_is_not_green():
    world = World().converged()
    world.raw["smi"]["query"] = {"rc": 6, "out": "No devices were found\n", "err": ""}
    assert find(world.plan(), "driver.unresponsive").observed == "No devices were found"


def test_an_archive_that_is_down_does_not_move_the_node_to_nvidias_repository():
    world = World().offer(ubuntu_driver(DRIVER, series=""), index=FLAT)
    world.add_kernel(KERNEL, headers=True)
    assert ids(world.plan())[-1] == "driver.missing"
    world.trouble = "Err:1 http://archive noble InRelease"
    assert world.trouble in find(world.plan(), "driver.unavailable").summary


def test_backports_and_proposed_are_not_preferred():
    world = stocked().offer({f"linux-headers-{KERNEL}": "1"})
    world.offer(ubuntu_driver("580.200.01"), index="http://archive noble-proposed/restricted amd64")
    assert find(world.plan(), "driver.missing").package_request.driver == DRIVER


def test_a_missing_tool_is_restored_without_changing_the_kind_of_module():
    world = World().converged().offer(ubuntu_driver(DRIVER)).offer({f"linux-headers-{KERNEL}": "1"})
    del world.installed["nvidia-utils-580-server"]
    world.raw["driver"]["smi"] = None
    assert installs(world.plan()) == {"nvidia-utils-580-server", MODULES + KERNEL}


def test_secure_boot_is_not_green_if_the_next_kernels_module_would_be_refused():
    world = World().converged()
    world.add_kernel(NEWER, DRIVER, dkms=True)
    world.enforce_secure_boot()
    assert ids(world.plan()) == ["driver.untrusted_module", "secure_boot.not_enrolled"]


def test_gpudirect_storage_is_not_taken_for_a_driver_module():
    world = World().converged().offer_prebuilt(NEWER).offer({f"linux-headers-{NEWER}": "1"})
    world.installed |= {"nvidia-fs-dkms": "2.24.2-1", f"linux-modules-nvidia-fs-{KERNEL}": "1-1"}
    world.add_kernel(NEWER)
    request = find(world.plan(), "driver.next_boot").fix.request
    assert (request.install, request.remove) == ((f"{MODULES}{NEWER}=6.8.0-1",), ())
    world.solution = ["nvidia-fs-dkms-"]
    assert "packages.removes" in ids(world.plan())


def test_finishing_a_transaction_that_includes_the_runtime_is_a_restart():
    world = World().converged()
    world.installed["containerd.io"] = "2.1.0-1"
    world.broken = {"containerd.io", "nvidia-container-toolkit"}
    finding = find(world.plan(), "packages.interrupted")
    assert finding.disruption == Disruption.RESTART
    assert "~ finish containerd.io" in finding.fix.diff()


def test_secure_boot_is_named_as_the_cause_when_only_dkms_could_bring_the_module():
    world = World().converged()
    world.installed |= ubuntu_driver(DRIVER)
    world.add_kernel(NEWER, headers=True)
    world.enforce_secure_boot()
    assert [f.id for f in world.plan().findings if f.blocks] == ["driver.untrusted_module"]
    assert MODULES + NEWER in installs(world.offer_prebuilt(NEWER).plan())


def test_an_upgrade_with_no_way_back_takes_its_own_flag():
    world = World().converged().offer(ubuntu_driver("595.91.07"))
    world.offer_prebuilt(KERNEL, "595.91.07", "595-server-open")

    def is_permitted(**flag):
        plan = world.plan(driver={"version": "595"})
        status = Status(Node(name="n"), facts=world.facts(), plan=plan)
        return NodePermission(Disruption.REBOOT, False, Identity(), **flag).could_disrupt(status)

    assert (is_permitted(), is_permitted(no_rollback=True)) == (False, True)
    world.offer(ubuntu_driver(DRIVER))
    assert is_permitted()
