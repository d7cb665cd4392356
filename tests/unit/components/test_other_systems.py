"""AlmaLinux, Oracle Linux and Amazon Linux, by their real os-release files and package names."""

import pytest

from provisioner.adopt import discover, mirrors
from provisioner.components.boot.probe import _new_kernel_becomes_default
from provisioner.components.driver.probe import building
from provisioner.components.updates.wanted import Updates
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load
from provisioner.packaging import node as on_node
from provisioner.packaging.node.kernel_names import kernel_release
from provisioner.packaging.node.rpms import Rpm
from tests.unit.components.test_red_hat import (
    NEW,
    NEXT_MINOR,
    OLD,
    OPERATOR,
    RedHat,
    added,
    request,
)
from tests.unit.world import DRIVER, World, find, ids, installs, unit

OS_RELEASE = {
    "almalinux": 'NAME="AlmaLinux"\nID="almalinux"\nID_LIKE="rhel centos fedora"\n',
    "ol": 'NAME="Oracle Linux Server"\nID="ol"\nID_LIKE="fedora"\nVARIANT_ID="server"\n',
    "amzn": 'NAME="Amazon Linux"\nID="amzn"\nID_LIKE="fedora"\nPLATFORM_ID="platform:al2023"\n',
}
REPOSITORIES = {
    "almalinux": "[baseos]\n[appstream]\n[crb]\nenabled=0\n",
    "ol": "[ol9_baseos_latest]\n[ol9_appstream]\n[ol9_UEKR8]\n[ol9_codeready_builder]\nenabled=0\n",
    "amzn": "[amazonlinux]\n[kernel-livepatch]\n",
}
UEK7, UEK8, NEWER_UEK8 = (
    "5.15.0-306.177.4.1.el9uek",
    "6.12.0-100.28.2.2.el9uek",
    "6.12.0-103.40.4.4.el9uek",
)
COMPATIBLE = "5.14.0-570.17.1.0.1.el9_6"
AMAZON = {
    "kernel": "6.1.176-220.360.amzn2023",
    "kernel6.12": "6.12.74-98.124.amzn2023",
    "kernel6.18": "6.18.44-99.149.amzn2023",
}
EARLY_6_12, LATER_6_12 = "6.12.20-23.97.amzn2023", "6.12.103-127.188.amzn2023"


def named(packages, release, epoch="0"):
    """These packages at a kernel's version, as the probe names them."""
    found = [Rpm(package, epoch, release, "x86_64") for package in packages.split()]
    return {rpm.name: rpm.version for rpm in found}


class System(RedHat):
    def __init__(self, os, kernel, packages="kernel kernel-core", epoch="0"):
        super().__init__(os, kernel)
        id, version = os.split("-")
        self.release, self.installed = f"{kernel}.x86_64", named(packages, kernel, epoch)
        self.raw["host"]["os_release"] = f'{OS_RELEASE[id]}VERSION_ID="{version}"\n'
        self.raw["packages"]["sources"] = {"/etc/yum.repos.d/own.repo": REPOSITORIES[id]}
        self.raw["building"] = {
            "drop_in": None,
            "script": None,
            "foreign_configs": [],
            "releasever": "",
        }
        self.driver()

    def has(self, packages, release, epoch="0"):
        return self.offer(named(packages, release, epoch), index="own")

    def with_driver(self, *modules, dkms=True):
        self.installed |= dict.fromkeys(["nvidia-driver-cuda", *modules], f"3:{DRIVER}-1.el9")
        self.add_kernel(self.release, DRIVER, headers=dkms, dkms=dkms)
        self.add_libraries()
        daemon = {**unit("p"), "commands": ["/usr/bin/nvidia-persistenced"]}
        self.raw["driver"].update(smi="/usr/bin/nvidia-smi", persistenced=daemon)
        self.held = set(self.installed)
        self.raw["state"]["holds"] = sorted(self.held)
        return self.load()


def oracle(kernel=UEK8, os="ol-9.6", dkms="3.4.1-1.el9"):
    world = System(os, kernel, "kernel-uek kernel-uek-core kernel-uek-modules-usb")
    world.offer({f"gcc-toolset-{number}-gcc-c++": "1-1" for number in (11, 14)}, index="own")
    world.offer({"dkms": dkms}, index="own").has("kernel-headers", COMPATIBLE)
    return world.has("kernel-uek-devel", kernel)


def amazon(package="kernel6.12"):
    world = System("amzn-2023", AMAZON[package], f"{package} {package}-tools", epoch="1")
    for name, release in AMAZON.items():
        world.has(f"{name} {name}-devel {name}-headers {name}-modules-extra", release, "1")
    return world


def kernels_in(plan):
    return {item for item in request(plan).install if item.startswith("kernel")}


def steps(plan):
    return [change.fix.step for change in plan.changes]


def update_kernel(world):
    return world.plan(updates=Updates(kernel=True))


@pytest.mark.parametrize("text", [*OS_RELEASE.values(), 'ID="ol"\nVERSION_ID="7.4"\n'])
def test_a_node_knows_that_it_has_rpm(monkeypatch, text):
    monkeypatch.setattr(on_node, "read", lambda path: text)
    assert on_node.package_manager().__name__ == "Dnf"


@pytest.mark.parametrize(
    ("package", "release", "holds_kernel"),
    [
        ("kernel-uek-core", UEK8, True),
        ("kernel-uek", "5.4.17-2136.352.5.el8uek", True),
        ("kernel-uek-modules-extra-netfilter", UEK8, False),
        ("kernel", AMAZON["kernel"], True),
        ("kernel6.18", AMAZON["kernel6.18"], True),
        ("kernel6.18-devel", AMAZON["kernel6.18"], False),
        ("kernel", OLD, False),
    ],
)
def test_the_packages_of_one_kernel_are_named_for_it(package, release, holds_kernel):
    [name] = named(package, release)
    assert name == f"{package}-{release}.x86_64"
    assert kernel_release(name) == (f"{release}.x86_64" if holds_kernel else None)


@pytest.mark.parametrize(
    ("os", "kernel", "words"),
    [
        ("amzn-2", "5.10.245-241.976.amzn2.x86_64", "move to Amazon Linux 2023"),
        ("amzn-2023", "7.0.1-1.1.amzn2023.x86_64", "kernel6.18 6.18"),
        ("ol-9.6", "6.15.0-1.el9ueknext.x86_64", "kernel-uek 6.12"),
        ("ol-9.6", "6.12.0-0.20.20.el9uek.aarch64.64k", "is not supported on ol-9.6"),
        ("almalinux-10.0", "6.12.0-55.9.1.el10_0.x86_64_v2", "is not supported"),
    ],
)
def test_what_no_source_supports_is_refused(os, kernel, words):
    world = World(os)
    world.raw["kernel"].update(running=kernel, images=[kernel])
    plan = world.plan()
    assert (ids(plan), plan.changes) == (["system.unsupported"], [])
    assert words in plan.findings[0].summary


@pytest.mark.parametrize(
    ("os", "builder", "key"),
    [
        ("8.9", "PowerTools", "AlmaLinux"),
        ("9.6", "CRB", "AlmaLinux-9"),
        ("10.0", "CRB", "AlmaLinux-10"),
    ],
)
def test_almalinux_has_a_vault_and_keys_of_its_own(os, builder, key):
    world = System(f"almalinux-{os}", OLD).headers(NEXT_MINOR, "appstream")
    world.headers(NEW, "provisioner-vault-appstream")
    plan = world.plan(repositories={"rocky_vault": {"url": "https://rocky.example"}})
    text = added(plan)["almalinux_vault"]
    assert f"baseurl=https://vault.almalinux.org/{os}/{builder}/$basearch/os\n" in text
    assert f"gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-{key}\n" in text
    assert request(plan).disable == ("appstream", "baseos")
    assert "kernel.unsupported" in ids(world.plan(almalinux={"vault": False}))


@pytest.mark.parametrize(
    ("os", "kernel", "is_precompiled"),
    [
        ("almalinux-9.6", OLD, True),
        ("almalinux-9.6", f"{OLD}.alma.1", False),
        ("ol-9.6", OLD, False),
    ],
)
def test_precompiled_modules_are_only_for_red_hats_own_release(os, kernel, is_precompiled):
    module = f"kmod-nvidia-{DRIVER}-5.14.0-570.17.1"
    world = System(os, kernel).headers(kernel, "appstream").driver(module)
    assert (module in installs(world.plan(driver={"flavor": "proprietary"}))) == is_precompiled


def with_almalinuxs_module():
    world = System("almalinux-9.6", OLD).headers(OLD, "appstream")
    return world.with_driver("nvidia-open-kmod", "kmod-nvidia-open", dkms=False)


def test_almalinuxs_own_module_is_no_drift_even_under_secure_boot():
    world = with_almalinuxs_module()
    assert world.plan().findings == ()
    world.raw["kernel"]["modinfo"] += "\nsigner: AlmaLinux\nsig_key: 1F:2E"
    world.enforce_secure_boot()
    assert world.plan().findings == ()
    described = discover.settings(world.facts())
    assert (described["os"], "driver.owner" in described) == ("almalinux-9.6", False)


@pytest.mark.parametrize(
    "driver", [{"version": "595"}, {"modules": "dkms"}, {"flavor": "proprietary"}]
)
def test_almalinuxs_own_module_is_never_replaced(driver):
    plan = with_almalinuxs_module().plan(driver=driver)
    assert ("packages.distro_kmod" in ids(plan), plan.changes) == (True, [])


def test_an_update_puts_no_precompiled_module_beside_almalinuxs():
    world = with_almalinuxs_module().headers(NEW, "appstream")
    plan = update_kernel(world.driver(f"kmod-nvidia-open-{DRIVER}-5.14.0-570.58.1"))
    assert (ids(plan), plan.changes) == (["updates.unavailable"], [])


def test_the_solver_may_not_bring_almalinuxs_module():
    world = System("almalinux-9.6", OLD).headers(OLD, "appstream")
    world.solution = [f"nvidia-open-kmod=3:{DRIVER}-1.el9"]
    assert "packages.distro_kmod" in ids(world.plan())


@pytest.mark.parametrize(
    ("os", "kernel", "toolset"),
    [
        ("ol-8.10", "5.4.17-2136.352.5.el8uek", ""),
        ("ol-8.10", "5.15.0-206.153.7.1.el8uek", "gcc-toolset-11"),
        ("ol-9.6", UEK7, ""),
        ("ol-9.6", UEK8, "gcc-toolset-14"),
        ("ol-10.0", "6.12.0-101.33.4.3.el10uek", ""),
    ],
)
def test_uek_gets_its_own_headers_and_compiler(os, kernel, toolset):
    plan = oracle(kernel, os).plan()
    assert kernels_in(plan) == {f"kernel-uek-devel-{kernel}.x86_64"}
    assert request(plan).enable == ("ol9_codeready_builder",)
    extras = {name for name in installs(plan) if "toolset" in name or name == "dkms"}
    assert extras == ({f"{toolset}-gcc-c++", "dkms"} if toolset else set())
    assert (steps(plan)[0] == "set_compiler") == bool(toolset)
    if toolset:
        assert f"/opt/rh/{toolset}/enable" in plan.changes[0].fix.command


def test_a_dkms_that_cannot_take_another_compiler_is_refused():
    plan = oracle(dkms="3.2.2-1.el9").plan()
    assert "dkms 3.3 or later" in find(plan, "kernel.unsupported").summary


def test_a_compiler_that_someone_else_has_chosen_is_left_alone():
    world = oracle().with_driver("kmod-nvidia-open-dkms")
    world.installed["dkms"] = "3.2.2-1.el9"
    plan = world.plan()
    assert (set(ids(plan)), request(plan).install) == (
        {"kernel.compiler", "repositories.missing"},
        ("dkms=3.4.1-1.el9",),
    )
    world.raw["building"]["foreign_configs"] = ["/etc/dkms/framework.conf"]
    assert world.plan().findings == ()


@pytest.mark.parametrize(
    ("text", "chooses"),
    [
        ('# build_environment=""\n', False),
        ('build_environment=""\n', False),
        ("# . /opt/rh/gcc-toolset-14/enable\n", False),
        ('build_environment="/opt/rh/gcc-toolset-14/enable"\n', True),
        ("MAKE[0]=\"scl enable gcc-toolset-14 -- 'make' modules\"\n", True),
    ],
)
def test_the_probe_sees_who_chooses_the_compiler(monkeypatch, tmp_path, text, chooses):
    (tmp_path / "framework.conf").write_text(text)
    monkeypatch.setattr(building, "_SETTINGS", (f"{tmp_path}/*.conf",))
    assert bool(building.collect()["foreign_configs"]) == chooses


def test_oracles_own_epel_will_do():
    world = oracle()
    world.raw["packages"]["sources"]["/etc/yum.repos.d/epel.repo"] = "[ol9_developer_EPEL]\n"
    [fix] = [change.fix for change in world.plan().changes if change.fix.role == "repositories"]
    assert [source["name"] for source in fix.sources] == ["cuda"]


def test_with_both_of_oracles_kernels_the_next_one_decides():
    world = oracle().headers(COMPATIBLE, "own")
    world.installed |= named("kernel kernel-core", COMPATIBLE)
    assert request(world.plan()).prefer["kernel-devel-matched"] == COMPATIBLE

    menu = f"set default=0\nmenuentry 'x'\nlinux /boot/vmlinuz-{COMPATIBLE}.x86_64\n}}"
    world.raw["kernel"]["images"].append(f"{COMPATIBLE}.x86_64")
    world.raw["kernel"]["grub_menu"] = menu
    plan = world.plan()
    assert kernels_in(plan) == {f"kernel-devel-{COMPATIBLE}.x86_64", f"kernel-headers={COMPATIBLE}"}
    assert "set_compiler" not in steps(plan)


@pytest.mark.parametrize(
    ("kernel", "named_line", "gives_way"),
    [
        (UEK8, "kernel-uek-core", True),
        (UEK8, "kernel-core", False),
        (COMPATIBLE, "kernel-uek-core", False),
        (COMPATIBLE, "kernel-core", True),
    ],
)
def test_a_new_kernel_is_the_default_only_in_the_line_that_is_named(kernel, named_line, gives_way):
    settings = f"UPDATEDEFAULT=yes\n#DEFAULTKERNEL=kernel-uek\nDEFAULTKERNEL={named_line}\n"
    assert _new_kernel_becomes_default(f"/boot/vmlinuz-{kernel}.x86_64", settings) == gives_way


@pytest.mark.parametrize(
    ("world", "packages", "older", "newest"),
    [
        (oracle(), "kernel kernel-core", OLD, COMPATIBLE),
        (System("ol-9.6", COMPATIBLE), "kernel-uek kernel-uek-core", UEK8, NEWER_UEK8),
        (amazon("kernel"), "kernel6.12", EARLY_6_12, LATER_6_12),
    ],
)
def test_the_line_of_kernels_that_does_not_boot_is_pinned_too(world, packages, older, newest):
    world.with_driver("kmod-nvidia-open-dkms")
    world.installed |= named(packages, older) | named(packages, newest)
    assert find(world.plan(), "pins.missing").fix.hold == tuple(sorted(named(packages, newest)))


def test_an_update_stays_within_one_release_of_uek():
    newer = "5.15.0-315.196.5.2.el9uek"
    world = oracle(UEK7).with_driver("kmod-nvidia-open-dkms")
    parts = "kernel-uek kernel-uek-core kernel-uek-modules-usb kernel-uek-devel"
    plan = update_kernel(world.has(parts, newer).has(parts, NEWER_UEK8))
    assert kernels_in(plan) == set(named(parts, newer))


@pytest.mark.parametrize("package", AMAZON)
def test_each_of_amazons_kernels_has_packages_of_its_own(package):
    plan, release = amazon(package).plan(), AMAZON[package]
    parts = named(f"{package}-devel {package}-modules-extra", release)
    assert kernels_in(plan) == {*parts, f"{package}-headers=1:{release}"}
    assert (list(added(plan)), request(plan).stream) == (["cuda"], "580-open")
    assert "/compute/cuda/repos/amzn2023/x86_64\n" in added(plan)["cuda"]


def test_amazons_first_6_12_kernels_share_their_names_with_6_1():
    early = "kernel-devel kernel-headers kernel6.12-modules-extra"
    plan = System("amzn-2023", EARLY_6_12, "kernel6.12").has(early, EARLY_6_12).plan()
    assert {f"kernel-devel-{EARLY_6_12}.x86_64", f"kernel-headers={EARLY_6_12}"} < kernels_in(plan)

    world = amazon("kernel").with_driver("kmod-nvidia-open-dkms").has(early, EARLY_6_12)
    assert update_kernel(world).changes == []


def test_the_headers_of_another_line_stay():
    world = amazon()
    world.installed |= named("kernel-headers", AMAZON["kernel"], "1")
    assert not any("headers" in item for item in kernels_in(world.plan()))


def test_amazons_own_repository_of_the_driver_will_do():
    world = amazon()
    world.raw["packages"]["sources"]["/etc/yum.repos.d/nvidia.repo"] = "[amazonlinux-nvidia]\n"
    names = ["nvidia-driver-cuda", "kmod-nvidia-open-dkms"]
    world.offer(dict.fromkeys(names, f"3:{DRIVER}-1.amzn2023"), index="amazonlinux-nvidia")
    plan = world.plan()
    assert (steps(plan)[0], request(plan).unfiltered) == ("transact", ("amazonlinux-nvidia",))


def test_a_locked_release_is_not_called_up_to_date():
    world = amazon().with_driver("kmod-nvidia-open-dkms")
    assert "/etc/dnf/vars/releasever" in find(update_kernel(world), "updates.unavailable").summary
    world.raw["building"]["releasever"] = "2023.10.20260316"
    assert update_kernel(world).findings == ()

    parts = "kernel6.12 kernel6.12-devel kernel6.12-modules-extra"
    world.has(f"{parts} kernel6.12-tools kernel6.12-headers", LATER_6_12, "1")
    followers = {f"kernel6.12-{name}=1:{LATER_6_12}" for name in ("tools", "headers")}
    assert kernels_in(update_kernel(world)) == {*named(parts, LATER_6_12), *followers}


def test_no_key_is_enrolled_on_amazon_linux():
    world = amazon()
    world.enforce_secure_boot()
    plan = world.plan(secure_boot={"mok_password": {"env": "MOK"}})
    assert "not supported on amzn-2023" in find(plan, "driver.untrusted_module").summary
    assert plan.changes == []
    world.enforce_secure_boot("is already enrolled")
    assert "transact" in steps(world.plan())


def test_a_hosts_driver_is_not_removed_for_an_image_that_does_not_exist():
    plan = amazon().with_driver("kmod-nvidia-open-dkms").plan(**OPERATOR)
    assert ("system.no_driver_image" in ids(plan), plan.changes) == (True, [])


def inventory_with(tmp_path, settings):
    path = tmp_path / "inventory.yaml"
    path.write_text(
        f'defaults: {{driver: {{version: "580.178.04"}}}}\nnodes: {{a: {{{settings}}}}}\n'
    )
    return load(path)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("os: amzn-2", "move to Amazon Linux 2023"),
        ("os: oracle-9.6", "must be written ol-9.6"),
        ("os: alma-9", "must be written almalinux-9"),
        ("os: amazon-linux-2023", "must be written amzn-2023"),
        ("os: oracle-7", "must be one of"),
        ("os: ol-9, rhel: {release: '9.6'}", "is for RHEL, but os is ol-9"),
        ("os: almalinux-9.6, rocky: {vault: true}", "is for Rocky, but os is almalinux-9.6"),
        ("os: amzn-2023, almalinux: {vault: true}", "is for AlmaLinux"),
        ("os: rocky-9.6, almalinux: {vault: true}", "is for AlmaLinux"),
        ("os: almalinux-9, driver: {owner: operator}", "no driver container for almalinux-9"),
        ("os: ol-9, driver: {modules: prebuilt}", "ol-9 has no prebuilt modules"),
        ("os: ol-10, driver: {source: distro}", "takes its driver from NVIDIA"),
    ],
)
def test_a_setting_that_cannot_work_is_an_error(tmp_path, settings, words):
    with pytest.raises(InventoryError, match=words):
        inventory_with(tmp_path, settings)


@pytest.mark.parametrize(
    ("os", "listed", "absent"),
    [
        ("almalinux-9.4", ["https://vault.almalinux.org/9.4", "/epel/9/"], ["rocky"]),
        ("ol-9.6", ["kernel-uek-devel", "gcc-toolset-14-gcc-c++", "/rhel9"], ["vault", "open-*"]),
        ("amzn-2023", ["kernel6.18-modules-extra", "/amzn2023", " gcc-c++"], ["epel", "mokutil"]),
    ],
)
def test_the_mirror_list_follows_the_system(tmp_path, os, listed, absent):
    inventory = inventory_with(tmp_path, f"os: {os}")
    text = str(mirrors.needed(inventory, list(inventory.nodes.values())))
    assert [words for words in listed + absent if words in text] == listed
