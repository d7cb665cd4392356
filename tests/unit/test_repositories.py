import pytest

from provisioner.components import repositories
from provisioner.inventory.model import Node
from tests.unit.world import World, find, ids

LIST, SOURCES = "/etc/apt/sources.list", "/etc/apt/sources.list.d/x.sources"
OURS = "/etc/apt/sources.list.d/provisioner-toolkit.sources"
MIRROR = {"toolkit": {"url": "https://mirror.example.com/tk"}}


def added(os, files):
    world = World(os)
    world.raw["packages"]["sources"] = files
    return "".join(s.text for s in repositories.pending(Node(name="n"), world.facts(), "distro"))


def test_missing_components_are_added_to_the_archive_and_not_to_a_ppa():
    text = added(
        "ubuntu-22.04",
        {
            LIST: "deb http://a/ubuntu/ jammy main restricted\n"
            "deb http://a/ubuntu/ jammy universe\n"
            "deb [arch=amd64 signed-by=/k.gpg] http://a/ubuntu jammy-updates main\n"
            "deb-src http://a/ubuntu jammy multiverse\n"
            "deb https://ppa.launchpadcontent.net/x/y/ubuntu jammy main\n"
        },
    )
    assert text == (
        "Types: deb\nURIs: http://a/ubuntu\nSuites: jammy\nComponents: multiverse\n\n"
        "Types: deb\nURIs: http://a/ubuntu\nSuites: jammy-updates\n"
        "Components: restricted universe multiverse\nSigned-By: /k.gpg\n"
    )


def test_a_cloud_images_mirror_list_is_extended_and_a_disabled_stanza_is_not():
    stanza = (
        "Types: deb deb-src\nURIs: mirror+file:///etc/apt/m.list\n"
        "Suites: trixie trixie-updates\nComponents: main\n"
    )
    assert added("debian-13", {SOURCES: stanza}).count("contrib non-free non-free-firmware") == 2
    assert added("debian-13", {SOURCES: stanza + "Enabled: no\n"}) == ""


def test_a_complete_archive_needs_nothing():
    stanza = (
        "Types: deb\nURIs: http://a/u\nSuites: noble noble-updates\n"
        "Components: main restricted universe multiverse\n"
    )
    assert added("ubuntu-24.04", {SOURCES: stanza}) == ""


def test_a_mirror_gets_only_the_pockets_that_it_has():
    world = World().converged()
    world.unreachable = ["noble-security"]
    plan = world.plan(repositories={"distro": {"url": "http://mirror.example.com/ubuntu"}})
    [source] = find(plan, "repositories.missing").fix.sources
    assert [line for line in source["text"].splitlines() if "Suites" in line] == [
        "Suites: noble",
        "Suites: noble-updates",
    ]
    assert "Signed-By: /usr/share/keyrings/ubuntu-archive-keyring.gpg" in source["text"]
    assert "rusted" not in source["text"]

    world.raw["packages"]["sources"], world.asked = {source["path"]: source["text"]}, []
    assert (
        ids(world.plan(repositories={"distro": {"url": "http://mirror.example.com/ubuntu"}})) == []
    )
    assert world.asked == []


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_a_repository_that_was_set_up_by_hand_is_not_drift(machine):
    world = World(machine=machine).converged()
    line = "deb [signed-by=/k.gpg] https://mirror.example.com/tk/stable/deb/$(ARCH) /\n"
    world.raw["packages"]["sources"] = {LIST: line}
    assert ids(world.plan(repositories=MIRROR)) == []

    # Two entries with different keys would stop apt altogether, so ours gives way.
    world.raw["packages"]["sources"][OURS] = "Types: deb\n"
    assert find(world.plan(repositories=MIRROR), "repositories.changed").fix.diff() == [f"- {OURS}"]


def test_a_dead_mirror_is_not_added_and_does_not_stop_other_repairs():
    world = World().converged()
    world.unreachable, world.held = ["mirror.example.com"], set()
    plan = world.plan(repositories=MIRROR)
    assert "404" in find(plan, "repositories.unreachable").summary
    assert [change.fix.role for change in plan.changes] == ["pins"]
