"""Updates on the systems with dnf, by the real names of their packages."""

from dataclasses import replace

import pytest

from provisioner.components.node import Node
from provisioner.components.updates import cut_off, way_back
from provisioner.components.updates.facts import UpdateFacts
from provisioner.components.updates.wanted import Updates
from tests.unit.components.test_other_systems import (
    AMAZON,
    COMPATIBLE,
    LATER_6_12,
    NEWER_UEK8,
    UEK8,
    System,
    amazon,
    named,
    oracle,
)
from tests.unit.components.test_red_hat import NEW, OLD
from tests.unit.world import find, ids

REMOVE = "sudo dnf remove --disableplugin=versionlock"


class Upgrading(System):
    def __init__(self, os, kernel, upgrades):
        super().__init__(os, kernel)
        self.upgrades = upgrades
        self.headers(kernel, "appstream").with_driver("kmod-nvidia-open-dkms")

    def _answer(self, kind, **fields):
        if kind == "upgrades":
            return {"upgrades": self.upgrades, "trouble": ""}
        return super()._answer(kind, **fields)

    def update(self, **settings):
        return self.plan(updates=Updates(system=True), **settings)


def test_oracle_linux_leaves_its_minor_release_only_if_the_inventory_permits():
    versions = ["9:9.6-1.0.8.el9", "9:9.7-1.0.6.el9"]
    world = Upgrading("ol-9.6", COMPATIBLE, {"oraclelinux-release": versions})
    summary = find(world.update(), "updates.unavailable").summary
    assert "from ol-9.6 to ol-9.7" in summary and "rhel.release" not in summary
    assert ids(world.update(kernel={"upgrade": "full"}, os="ol-9.6")) == ["updates.unavailable"]
    assert ids(world.update(kernel={"upgrade": "full"}, os="ol-9")) == ["updates.system"]


def test_a_system_update_warns_that_amazons_locked_release_hides_updates():
    world = Upgrading("amzn-2023", AMAZON["kernel"], {})
    [finding] = world.update().findings
    assert (finding.severity, "/etc/dnf/vars/releasever" in finding.summary) == ("warning", True)
    world.raw["building"]["releasever"] = "latest"
    assert world.update().findings == ()


def test_almalinux_is_told_of_its_own_vault():
    world = Upgrading("almalinux-9.6", OLD, {"almalinux-release": ["9.6-1.el9", "9.7-1.el9"]})
    assert "with almalinux.vault" in find(world.update(), "updates.unavailable").summary


@pytest.mark.parametrize(
    ("system", "kernel", "modules", "release"),
    [
        (oracle, "kernel-uek-core", "kernel-uek-modules", NEWER_UEK8),
        (oracle, "kernel-uek-core", "kernel-uek-modules-extra-netfilter", NEWER_UEK8),
        (amazon, "kernel6.12", "kernel6.12-modules-extra", LATER_6_12),
    ],
)
def test_a_kernel_that_was_cut_off_gets_its_modules(system, kernel, modules, release):
    world = system()
    world.installed |= named(kernel, release)
    planned = named(f"{kernel} {modules}", release)
    facts = replace(world.facts(), updates=UpdateFacts(is_cut_off=True, planned=planned))
    [finding] = cut_off.assess(Node(name="a"), facts)
    assert finding.id == "packages.interrupted"
    assert finding.package_request.transaction.install == tuple(named(modules, release))


@pytest.mark.parametrize(
    ("system", "old", "new", "images", "others"),
    [
        (oracle, UEK8, NEWER_UEK8, "kernel-uek kernel-uek-core", "kernel-uek-devel"),
        (amazon, AMAZON["kernel6.12"], LATER_6_12, "kernel6.12", "kernel6.12-devel"),
    ],
)
def test_the_way_back_removes_the_new_kernel_alone(system, old, new, images, others):
    packages = named(f"{images} {others}", old) | named(f"{images} {others}", new)
    command = way_back.removal_command(system().facts(), f"{new}.x86_64", packages)
    assert command == f"{REMOVE} {' '.join(sorted(named(images, new)))}"


def test_the_way_back_names_a_kernel_with_64k_pages():
    packages = {f"kernel-64k-core-{NEW}.aarch64": NEW}
    command = way_back.removal_command(
        System("almalinux-9.6", OLD).facts(), f"{NEW}.aarch64+64k", packages
    )
    assert command == f"{REMOVE} kernel-64k-core-{NEW}.aarch64"


@pytest.mark.parametrize(
    ("matched", "first"),
    [
        (NEW, f"sudo dnf install --disableplugin=versionlock kernel-devel-matched-{OLD} && "),
        (OLD, ""),
    ],
)
def test_the_way_back_does_not_take_dkms_and_the_driver_along(matched, first):
    packages = named("kernel-core", NEW) | named("kernel-devel-matched", matched)
    command = way_back.removal_command(
        System("almalinux-9.6", OLD).facts(), f"{NEW}.x86_64", packages
    )
    assert command == f"{first}{REMOVE} kernel-core-{NEW}.x86_64"
