"""What `--update` moves on one node, and what it leaves."""

import pytest
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.components.node import Node
from provisioner.components.packages.fixes import Transact
from provisioner.components.updates import probe
from provisioner.components.updates.wanted import Updates, Versions
from provisioner.model.finding import Disruption
from provisioner.packaging.questions import Transaction
from provisioner.report import documents
from provisioner.status import Status
from tests.unit.components.test_kernel_modules import has, module
from tests.unit.components.test_red_hat import CDN, NEW, NEXT_MINOR, OLD, OPERATOR, RedHat
from tests.unit.updating import META, MODULES, Updatable
from tests.unit.world import DRIVER, KERNEL, NEWER, TOOLKIT, find, ids, installs, ubuntu_driver

PATCH = "580.200.01"
ALL = "driver,kernel,system"


def fix_of(plan):
    return next(change.fix for change in plan.changes if change.fix.step == "transact")


def outdated():
    """The archive has a newer kernel, driver patch, branch, toolkit and OpenSSL."""
    world = Updatable().publish_kernel(94).offer(ubuntu_driver(PATCH) | ubuntu_driver("595.91.07"))
    world.installed["openssl"] = "3.0-1"
    return world.offer({"openssl": "3.0-2", **dict.fromkeys(TOOLKIT, "1.21.0-1")})


def test_without_the_flag_nothing_is_asked_or_found():
    world = outdated()
    world.raw["updates"] = {"record": None, "reboot_required": True, "versions": None}
    assert (world.plan().findings, world.asked) == ((), [])


def test_an_update_is_no_part_of_the_intent():
    assert Node(name="a", updates=Updates(kernel=True)).intent == Node(name="a").intent


def test_a_node_that_is_up_to_date_has_nothing_to_do():
    assert Updatable().update(ALL).findings == ()


def test_a_kernel_update_takes_its_module_and_keeps_the_driver():
    plan = outdated().update("kernel")
    assert (ids(plan), installs(plan)) == (["updates.kernel"], {META, MODULES + NEWER})
    assert (plan.changes[0].disruption, fix_of(plan).update_note.reboot) == (
        Disruption.REBOOT,
        True,
    )
    assert {f"linux-image-{NEWER}", MODULES + NEWER, META} <= {*fix_of(plan).hold}


def test_the_plan_lists_old_and_new_versions():
    plan = outdated().update("kernel")
    assert f"~ {META} 6.8.0-90.1 -> 6.8.0-94.1" in fix_of(plan).diff()
    document = documents.nodes([Status(Node(name="a"), plan=plan)], lambda _: plan.changes, None)
    packages = document["nodes"]["a"]["changes"][0]["packages"]
    assert {"name": META, "old": "6.8.0-90.1", "new": "6.8.0-94.1"} in packages
    assert {"name": f"linux-image-{NEWER}", "old": None, "new": "6.8.0-94.1"} in packages


def test_a_driver_update_stays_in_its_branch_and_on_its_kernel():
    plan = outdated().publish_driver(PATCH, 90, 94).update("driver")
    assert (ids(plan), find(plan, "updates.driver").wanted) == (["updates.driver"], PATCH)
    assert META not in installs(plan)


def test_a_driver_update_moves_the_kernel_only_for_its_module():
    world = outdated().publish_driver(PATCH, 94)
    assert ids(world.update("driver")) == ["updates.kernel", "updates.driver"]
    plan = world.update("driver", kernel={"upgrade": "never"})
    assert (ids(plan), plan.changes) == (["updates.unavailable"], [])


def test_a_kernel_update_neither_moves_the_driver_unasked_nor_falls_back_to_dkms():
    world = outdated().publish_driver(PATCH, 94)
    plan = world.update("kernel")
    assert "--update kernel,driver" in find(plan, "updates.unavailable").summary
    assert plan.changes == []
    assert ids(world.update("kernel,driver")) == ["updates.kernel", "updates.driver"]


def test_a_driver_that_could_not_be_had_again_needs_consent():
    world = outdated().publish_driver(PATCH, 90)
    assert ids(world.update("driver"), "warning") == []
    for name, version in ubuntu_driver(DRIVER).items():
        world.withdraw(name, version)
    assert ids(world.update("driver"), "warning") == ["packages.no_rollback"]


@pytest.mark.parametrize(
    ("kind", "settings", "words"),
    [
        ("driver", {"driver": {"version": DRIVER}}, "driver.version"),
        ("driver", {"driver": {"owner": "external"}, "pin": True}, "driver.owner"),
        ("kernel", {"kernel": {"upgrade": "never"}}, "kernel.upgrade"),
    ],
)
def test_the_inventory_wins_and_the_user_is_told(kind, settings, words):
    plan = outdated().publish_driver(PATCH, 90).update(kind, **settings)
    assert (ids(plan), words in find(plan, "updates.kept").summary) == ([], True)


def test_dkms_gets_the_new_headers_unless_secure_boot_would_refuse_its_module():
    world = outdated().with_dkms()
    assert installs(world.update("kernel")) == {META, f"linux-headers-{NEWER}"}
    world.enforce_secure_boot()
    plan = world.update("kernel", driver={"modules": "dkms"})
    assert "Secure Boot" in find(plan, "updates.unavailable").summary
    assert "updates.kernel" not in ids(plan)


def test_anothers_driver_follows_a_kernel_only_through_dkms():
    external = {"driver": {"owner": "external"}, "pin": True}
    assert ids(outdated().update("kernel", **external)) == ["updates.unavailable"]
    plan = outdated().with_dkms().update("kernel", **external)
    assert installs(plan) == {META, f"linux-headers-{NEWER}"}


def test_the_guards_hold_for_an_update():
    world = outdated()
    world.raw["state"]["holds"].remove(META)
    assert (find(plan := world.update("kernel"), "packages.held").observed, plan.changes) == (
        META,
        [],
    )
    world = has(outdated(), KERNEL, module("gdrdrv"))
    assert find(world.update("kernel"), "packages.stranded_modules").blocks


def test_a_kernel_that_is_hidden_or_cannot_be_looked_for_is_not_called_the_newest():
    world = outdated()
    world.hidden = [[META, "6.8.0-94.1"]]
    assert "hides kernel" in find(world.update("kernel"), "updates.unavailable").summary
    world = Updatable()
    world.trouble = "W: http://a: Key is stored in legacy trusted.gpg keyring"
    assert ids(world.update(ALL)) == []
    world.trouble = "W: Failed to fetch http://archive/dists/noble-security/InRelease"
    assert ids(world.update(ALL)) == ["updates.unknown"]
    world = Updatable()
    world.withdraw(META)
    assert META in find(world.update("kernel"), "updates.unavailable").summary


@pytest.mark.parametrize("pin", [True, False])
def test_a_system_update_leaves_the_driver_and_the_kernel(pin):
    world = outdated()
    if not pin:
        world.held, world.raw["state"]["holds"] = set(), []
    plan = world.update("system", pin=pin)
    assert installs(plan) == {"openssl", *TOOLKIT}
    assert (plan.changes[0].disruption, plan.forecast) == (Disruption.RESTART, Disruption.REBOOT)
    assert bool(fix_of(plan).hold) == pin


def test_the_toolkit_moves_whole_or_not_at_all():
    plan = outdated().update("system", toolkit={"version": "1.20.1"})
    assert (installs(plan), ids(plan, "warning")) == ({"openssl"}, ["updates.kept"])
    world = outdated()
    world.withdraw(TOOLKIT[0])
    assert installs(world.update("system")) == {"openssl"}


def test_a_system_update_leaves_what_others_hold_and_a_kernels_module_packages():
    world = has(outdated(), KERNEL, module("lustre", package="lustre-modules"))
    world.offer({"lustre-modules": "2-1"}).held.add("openssl")
    plan = world.update("system")
    assert installs(plan) == {*TOOLKIT}
    assert "openssl" in find(plan, "updates.kept").summary


def test_a_new_dependency_is_held_to_the_runs_version_too():
    world = outdated().offer({"openssl": "3.0-3"}, "libssl").offer({"libssl": "1"})
    world.offer({"libssl": "2"})
    versions = Versions(DRIVER, KERNEL, {"openssl": "3.0-3", "libssl": "1"})
    assert fix_of(world.update("system", versions)).operations == ("libssl=1", "openssl=3.0-3")
    world.withdraw("openssl", "3.0-3")
    assert "openssl 3.0-3" in find(world.update("system", versions), "updates.gone").summary


def test_a_repair_of_the_driver_comes_first():
    world = outdated().offer_prebuilt(KERNEL, "595.91.07", "595-server-open")
    plan = world.update("kernel", driver={"version": "595"})
    assert (ids(plan), plan.proposal) == (["driver.version"], None)
    assert "updates" in plan.later[-1].summary


def after_update(world, **record):
    record = {"boot_id": "first", "finished": True, "reboot": True, "modules": [], **record}
    world.raw["updates"] = {"record": record, "reboot_required": False, "versions": None}
    return world


def test_the_reboot_is_owed_in_one_boot_and_needs_every_module():
    assert [c.fix.step for c in after_update(Updatable()).plan().changes] == ["reboot"]
    assert after_update(Updatable(), boot_id="earlier").plan().findings == ()
    assert after_update(Updatable(), reboot=False).plan().findings == ()
    plan = has(after_update(Updatable(), modules=["zfs"]), KERNEL).plan()
    assert ("without zfs" in find(plan, "updates.module_lost").summary, plan.changes) == (True, [])


def test_no_reboot_is_owed_for_a_kernel_that_was_removed_again():
    assert after_update(Updatable(), kernel=NEWER).plan().findings == ()
    assert ids(after_update(Updatable(), kernel=NEWER, system=True).plan()) == ["updates.reboot"]


def test_any_package_that_an_update_left_half_installed_is_finished():
    world = outdated()
    world.broken = {"openssl"}
    assert ids(world.plan()) == []
    plan = after_update(world, finished=False, reboot=False, packages={"openssl": "3.0-2"}).plan()
    assert (fix_of(plan).request.finish, plan.forecast) == (("openssl",), Disruption.RESTART)


def test_an_update_that_a_person_has_finished_owes_its_reboot_and_no_work_on_other_packages():
    world = outdated()
    after_update(world, finished=False, reboot=False, system=True, packages={"dbus": "2"})
    world.raw["updates"]["reboot_required"] = True
    assert ids(world.plan()) == ["updates.cut_off", "updates.reboot"]
    world.raw["updates"]["record"]["boot_id"] = "earlier"
    world.broken = {"openssl"}
    assert ids(world.plan()) == []


def test_a_lost_module_is_missed_after_a_boot_for_as_long_as_dkms_has_not_built_it(
    tmp_path, monkeypatch
):
    world = has(after_update(Updatable(), boot_id="earlier", modules=["zfs"]), KERNEL)
    last = world.raw["updates"]["record"] | {"dkms": {"zfs": "zfs"}}
    monkeypatch.setattr(probe, "DKMS_TREE", str(tmp_path))
    monkeypatch.setattr(probe.record, "load", lambda: last)

    def found():
        world.raw["updates"] = probe.collect()
        return ids(world.plan())

    assert found() == []
    (tmp_path / "zfs/2.3/source").mkdir(parents=True)
    assert found() == ["updates.module_missing"]
    built = tmp_path / "zfs/2.3" / KERNEL / "x86_64/module"
    built.mkdir(parents=True)
    (built / "renamed.ko").touch()
    assert found() == []


def test_a_new_revision_of_the_same_driver_or_kernel_is_not_passed_over_in_silence():
    world = Updatable().offer({name: f"{v}.1" for name, v in ubuntu_driver(DRIVER).items()})
    assert "new revision" in find(world.update("driver"), "updates.unavailable").summary
    world.installed[f"linux-image-{KERNEL}"] = "6.8.0-90.1"
    world.offer({META: "6.8.0-90.2"}, f"linux-image-{KERNEL} (= 6.8.0-90.2)")
    assert "in place" in find(world.update("kernel"), "updates.unavailable").summary


def test_red_hats_kernel_stays_in_its_minor_release():
    world = RedHat().headers(OLD, CDN).headers(NEW, CDN).headers(NEXT_MINOR, CDN)
    world.installed["kernel-tools"] = OLD
    world.offer({"kernel-tools": NEW}, index=CDN)
    plan = world.plan(**OPERATOR, updates=Updates(kernel=True))
    assert find(plan, "updates.kernel").wanted == f"{NEW}.x86_64"
    assert f"kernel-tools={NEW}" in fix_of(plan).operations
    assert NEXT_MINOR in find(plan, "updates.kept").summary
    plan = world.plan(**OPERATOR, updates=Updates(kernel=True), kernel={"upgrade": "full"})
    assert find(plan, "updates.kernel").wanted == f"{NEXT_MINOR}.x86_64"


def test_a_precompiled_module_gets_the_newest_kernel_that_has_one():
    newest = "5.14.0-570.60.1.el9_6"
    kmods = [f"kmod-nvidia-open-{DRIVER}-{each.split('.el')[0]}" for each in (OLD, NEW)]
    world = RedHat().headers(NEW, CDN).headers(newest, CDN).driver(*kmods).load()
    world.installed |= dict.fromkeys(["nvidia-driver-cuda", kmods[0]], f"3:{DRIVER}-1.el9")
    world.add_kernel(f"{OLD}.x86_64", DRIVER)
    world.add_libraries()
    world.raw["driver"]["smi"] = "/usr/bin/nvidia-smi"
    plan = world.plan(updates=Updates(kernel=True), persistence=False)
    assert (find(plan, "updates.kernel").wanted, kmods[1] in installs(plan)) == (
        f"{NEW}.x86_64",
        True,
    )
    assert newest in find(plan, "updates.unavailable").summary


class UpgradingRedHat(RedHat):
    def __init__(self, upgrades):
        super().__init__()
        self.headers(OLD, CDN).upgrades = upgrades

    def _answer(self, kind, **fields):
        if kind == "upgrades":
            return {"upgrades": self.upgrades, "trouble": ""}
        return super()._answer(kind, **fields)

    def update(self, **settings):
        return self.plan(**OPERATOR, updates=Updates(system=True), **settings)


@pytest.mark.parametrize(
    ("name", "reboots"), [("glibc", True), ("microcode_ctl", True), ("curl", False)]
)
def test_dnf_knows_beforehand_whether_a_reboot_follows(name, reboots):
    plan = UpgradingRedHat({name: ["1-1", "1-2"]}).update()
    assert (fix_of(plan).update_note.reboot, plan.forecast == Disruption.REBOOT) == (
        reboots,
        reboots,
    )


def test_an_update_that_waits_forecasts_a_reboot_only_where_one_is_likely():
    def forecast(world, kind, **settings):
        world.broken = {"nvidia-container-toolkit"}
        world.installed["nvidia-container-toolkit"] = "1.20.1-1"
        plan = world.plan(updates=Updates.of([kind]), **settings)
        return next(each.disruption for each in plan.later if "look for updates" in each.summary)

    assert forecast(UpgradingRedHat({}), "system", **OPERATOR) == Disruption.RESTART
    assert forecast(UpgradingRedHat({}), "kernel", **OPERATOR) == Disruption.REBOOT
    assert forecast(Updatable(), "system") == Disruption.REBOOT


def test_a_system_update_changes_the_minor_release_only_if_the_inventory_permits():
    world, full = UpgradingRedHat({"redhat-release": ["9.6-1", "9.8-1"]}), {"upgrade": "full"}
    assert "rhel.release" in find(world.update(), "updates.unavailable").summary
    assert ids(world.update(kernel=full, os="rhel-9.6")) == ["updates.unavailable"]
    assert ids(world.update(kernel=full, os="rhel-9")) == ["updates.system"]


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["--update", "kernel,firmware"], "'firmware' is not one of"),
        (["--update", "kernel", "--facts", "."], "cannot go with --facts"),
    ],
)
def test_bad_usage_is_named(argv, words):
    result = CliRunner().invoke(main, ["plan", *argv])
    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("operations", "summary"),
    [
        (("a-",), "remove 1 package"),
        (("a-", "b-"), "remove 2 packages"),
        (("a=1", "b-"), "install 1 package, remove 1"),
    ],
)
def test_a_transactions_summary_counts_only_what_it_does(operations, summary):
    assert Transact(Transaction(), operations, hold=()).summary() == summary
