"""A node takes a saved plan's packages from a mirror that has moved on, or says what differs."""

import re
from fnmatch import filter as matching
from pathlib import Path

import provisioner
from provisioner.components.node import Node
from provisioner.model import explanations
from provisioner.plan.reviewed_work import work_of
from provisioner.plan.staleness import held_to_review
from tests.unit.updating import META, MODULES, Updatable, release
from tests.unit.world import DRIVER, KERNEL, NEWER, TOOLKIT, World, find, ids, ubuntu_driver

PATCH = "580.200.01"
HOST_TOOLKIT = {"toolkit": {"owner": "host"}}


def review(world, **settings):
    return work_of(world.plan(**settings), world.facts())


def under(reviewed, world, **settings):
    node = Node(name="gpu01", reviewed=reviewed, plan_id="a")
    return held_to_review(world.plan(reviewed=reviewed, **settings), node, world.facts())


def bare():
    """A node with no driver, and the archive of `Updatable`."""
    world, untouched = Updatable(), World()
    world.raw, world.installed, world.held = untouched.raw, untouched.installed, set()
    return world


def difference(plan):
    assert not plan.changes
    return find(plan, "plan.stale").observed


def test_newer_patches_of_the_driver_the_toolkit_and_a_dependency_are_passed_over():
    world = (
        bare().offer({"libc-extra": "1"}).offer(dict.fromkeys(TOOLKIT, "1.20.1-1"), "libc-extra")
    )
    reviewed = review(world, **HOST_TOOLKIT)
    assert (reviewed.driver.old, reviewed.driver.new) == ("", DRIVER)
    assert reviewed.packages["libc-extra"] == "1"

    world.offer(ubuntu_driver(PATCH)).offer(dict.fromkeys(TOOLKIT, "1.21.0-1"), "libc-extra")
    world.offer({MODULES + KERNEL: "6.8.0-2"}, f"nvidia-kernel-common (>= {PATCH})")
    world.offer({"libc-extra": "2"})
    unbound = review(world, **HOST_TOOLKIT)
    assert unbound.driver.new == PATCH
    assert all(unbound.packages[name] != version for name, version in reviewed.packages.items())
    assert work_of(under(reviewed, world, **HOST_TOOLKIT), world.facts()) == reviewed


def test_a_driver_that_the_mirror_has_replaced_is_not_taken_in_its_place():
    world = bare()
    reviewed = review(world)
    for name in ubuntu_driver(DRIVER):
        world.withdraw(name)
    world.publish_driver(PATCH, 90)
    found = difference(under(reviewed, world))
    assert f"it would get driver {PATCH}, and the plan has {DRIVER}" in found
    assert f"nvidia-utils-580-server {PATCH}-0ubuntu0.24.04.1 in place of {DRIVER}-" in found


def test_a_kernel_that_the_driver_needs_is_the_plans_too():
    world = bare()
    for name in (MODULES + KERNEL, f"linux-headers-{KERNEL}"):
        world.withdraw(name)
    reviewed = review(world.publish_kernel(94))
    assert (reviewed.kernel.old, reviewed.kernel.new) == (KERNEL, NEWER)
    world.publish_kernel(96)
    assert f"kernel {release(96)}, and the plan has {NEWER}" in difference(under(reviewed, world))
    world.offer({META: "6.8.0-94.1"}, f"linux-image-{NEWER}")
    assert work_of(under(reviewed, world), world.facts()) == reviewed


def test_a_downgrade_still_sees_the_way_back():
    world = Updatable()
    for version in ("1.20.1-1", "1.19.0-1"):
        world.offer(dict.fromkeys(TOOLKIT, version))
    settings = {"toolkit": {"version": "1.19.0"}}
    reviewed = review(world, **settings)
    plan = under(reviewed, world, **settings)
    assert reviewed.packages == dict.fromkeys(TOOLKIT, "1.19.0-1")
    assert (work_of(plan, world.facts()), ids(plan, "warning")) == (reviewed, [])


def test_another_removal_is_named():
    world = bare()
    reviewed = review(world)
    world.installed["nvidia-utils-570-server"] = "570.1.01-0ubuntu1"
    world.offer({"nvidia-utils-570-server": "570.1.01-0ubuntu1"})
    assert difference(under(reviewed, world)) == "it would also remove nvidia-utils-570-server"


def test_another_package_is_named():
    world = bare().offer({"libnew": "1"})
    reviewed = review(world)
    world.solution = ["libnew=1"]
    assert difference(under(reviewed, world)) == "it would also install libnew 1"


def test_a_job_that_makes_a_harmless_transaction_disruptive_makes_it_stale():
    world = Updatable().offer(dict.fromkeys(TOOLKIT, "1.20.1-1"))
    del world.installed[TOOLKIT[0]]
    reviewed = review(world)
    assert under(reviewed, world).changes
    world.raw["smi"]["holders"]["1000"] = "train.py"
    expected = "it needs the level restart, and the plan has safe"
    assert difference(under(reviewed, world)) == expected


def test_every_finding_that_a_later_pass_is_said_to_mend_exists():
    sources = Path(provisioner.__file__).parent.rglob("*.py")
    lists = [each for path in sources for each in re.findall(r"mends=\(.*?\)", path.read_text())]
    patterns = re.findall(r'"(.+?)"', " ".join(lists))
    assert len(patterns) > 10
    assert [each for each in patterns if not matching(explanations.everything(), each)] == []
