"""`--update` on a node where other settings want packages too."""

import copy

import pytest

from provisioner.components.dcgm import names
from provisioner.components.driver_extras.probe import LIBRARIES
from provisioner.components.node import Node
from provisioner.components.updates.likeness import likeness
from provisioner.components.updates.wanted import Proposal, Updates, Versions
from tests.unit.components.test_updates import ALL, PATCH, fix_of, outdated
from tests.unit.updating import META
from tests.unit.world import DRIVER, HEALTHY, KERNEL, NEWER, ids, installs, unit

GRAPHICS = "libnvidia-gl-580-server"
OLD_DCGM, NEW_DCGM = "1:4.5.2-1", "1:4.7.0-2"
DCGM = (names.CORE, names.variant(13))
WITH_DCGM = {"dcgm": {"enabled": True}}
WITH_GRAPHICS = {"driver": {"extras": ["graphics"]}}


def with_listed(world, name, is_installed, is_ours=False):
    world.raw["site"] = {"is_installed": {name: is_installed}, "our_packages": [name] * is_ours}
    return world


def with_dcgm(world, installed=(), ours=()):
    for version in (OLD_DCGM, NEW_DCGM):
        world.offer(dict.fromkeys(DCGM, version), index="cuda")
    world.installed |= dict.fromkeys(installed, OLD_DCGM)
    engine = "nvidia-dcgm.service"
    world.raw["dcgm"] = copy.deepcopy(HEALTHY["dcgm"]) | {
        "our_packages": list(ours),
        "units": {engine: unit(engine)} if names.CORE in installed and not ours else {},
        "engine": {"error": "", "gpus": ["00000000:01:00.0", "00000000:02:00.0"]},
    }
    return world


def with_graphics(world, is_installed):
    for driver in (DRIVER, PATCH):
        world.offer({GRAPHICS: f"{driver}-0ubuntu0.24.04.1"})
    if is_installed:
        world.installed[GRAPHICS] = f"{DRIVER}-0ubuntu0.24.04.1"
    versions = dict.fromkeys(LIBRARIES["graphics"], DRIVER if is_installed else None)
    world.raw["driver_extras"] = {"versions": versions, "added": {}, "outdated_specs": []}
    return world


def waits(plan):
    return any("look for updates" in each.summary for each in plan.later) and not plan.proposal


def versions_of(plan, name):
    asked = fix_of(plan).request.install
    return [item.partition("=")[2] for item in asked if item.partition("=")[0] == name]


def test_a_listed_package_comes_in_the_updates_transaction_and_is_ours():
    world = with_listed(outdated().offer({"htop": "3.3-1"}), "htop", is_installed=False)
    plan = world.update(ALL, packages=["htop"])
    assert installs(plan) >= {"htop", "openssl", META}
    assert fix_of(plan).claims == {"packages": ["htop"]}


def test_a_listed_package_that_nobody_has_does_not_stop_the_update():
    plan = with_listed(outdated(), "htpo", is_installed=False).update("system", packages=["htpo"])
    assert ("openssl" in installs(plan), "packages.listed_unavailable" in ids(plan)) == (True, True)


def test_a_package_that_is_taken_off_the_list_is_removed_and_not_updated():
    world = with_listed(outdated().offer({"htop": "3.3-2"}), "htop", True, is_ours=True)
    world.installed["htop"] = "3.3-1"
    plan = world.update("system")
    assert (fix_of(plan).request.remove, versions_of(plan, "htop")) == (("htop",), [])
    assert "openssl" in installs(plan)


def test_dcgm_that_is_no_longer_wanted_is_removed_and_not_updated():
    plan = with_dcgm(outdated(), installed=DCGM, ours=DCGM).update("system")
    assert ({*fix_of(plan).request.remove}, installs(plan) & {*DCGM}) == ({*DCGM}, set())


def test_a_system_update_moves_all_of_dcgm():
    plan = with_dcgm(outdated(), installed=DCGM).update("system", **WITH_DCGM)
    assert [versions_of(plan, name) for name in DCGM] == [[NEW_DCGM], [NEW_DCGM]]


def test_dcgms_missing_variant_is_not_of_another_version_than_its_core():
    world = with_dcgm(outdated(), installed=[names.CORE])
    plan = world.update("system", **WITH_DCGM)
    assert ([versions_of(plan, name) for name in DCGM], waits(plan)) == ([[], [OLD_DCGM]], True)


def test_a_new_dcgm_comes_with_a_kernel_update():
    plan = with_dcgm(outdated()).update("kernel", **WITH_DCGM)
    assert installs(plan) >= {META, *DCGM}


def test_an_extra_follows_the_driver_and_not_the_system():
    world = with_graphics(outdated().publish_driver(PATCH, 90), is_installed=True)
    assert f"{GRAPHICS}={PATCH}-0ubuntu0.24.04.1" in (
        fix_of(world.update("driver", **WITH_GRAPHICS)).operations
    )
    assert GRAPHICS not in installs(world.update("system", **WITH_GRAPHICS))


@pytest.mark.parametrize("kinds", ["driver", "kernel", "system"])
def test_a_missing_extra_is_installed_before_the_update(kinds):
    plan = with_graphics(outdated(), is_installed=False).update(kinds, **WITH_GRAPHICS)
    assert (f"{GRAPHICS}={DRIVER}-0ubuntu0.24.04.1" in fix_of(plan).operations, waits(plan)) == (
        True,
        True,
    )


def test_a_change_of_branch_is_made_before_the_update():
    world = outdated()
    for release in (KERNEL, NEWER):
        world.offer_prebuilt(release, "595.91.07", "595-server-open")
    plan = world.update(ALL, driver={"version": "595"})
    assert ("libnvidia-compute-595-server" in installs(plan), waits(plan)) == (True, True)
    assert ("openssl" in installs(plan), fix_of(plan).update_note) == (False, None)


def test_a_node_whose_driver_the_run_has_installed_stays_like_the_others():
    def key(version):
        node = Node(name="a", driver={"version": version}, updates=Updates(kernel=True))
        return likeness(node, outdated().facts(), Proposal(Versions(), ()))

    assert key(DRIVER) == key("580") != key("595")
