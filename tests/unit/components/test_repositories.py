import pytest

from provisioner.components.node import Node
from provisioner.components.repositories.sources import pending_sources
from tests.unit.components.test_driver import FLAT
from tests.unit.world import DRIVER, KERNEL, World, find, ids, ubuntu_driver

LIST, SOURCES = "/etc/apt/sources.list", "/etc/apt/sources.list.d/x.sources"
OURS = "/etc/apt/sources.list.d/provisioner-toolkit.sources"
MIRROR = {"toolkit": {"url": "https://mirror.example.com/tk"}}


def added(os, files):
    world = World(os)
    world.raw["packages"]["sources"] = files
    return "".join(s.text for s in pending_sources(Node(name="n"), world.facts(), "distro"))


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
    assert [change.fix.step for change in plan.changes] == ["set_holds"]


NVIDIAS_KEY = "/usr/share/keyrings/nvidia-container-toolkit-keyring.gpg"
OUR_KEY = "/etc/apt/keyrings/provisioner-toolkit.gpg"
URL = "https://mirror.example.com/tk/stable/deb/amd64"


def with_our_source(key, digests):
    world = World().converged()
    text = f"Types: deb\nURIs: {URL}\nSuites: /\nSigned-By: {key}\n"
    world.raw["packages"].update(sources={OURS: text}, keys=digests)
    return world


@pytest.mark.parametrize(("digests", "key"), [({}, NVIDIAS_KEY), ({NVIDIAS_KEY: "x"}, OUR_KEY)])
def test_the_key_goes_where_nvidia_puts_it_unless_another_is_there(digests, key):
    world = World().converged()
    world.raw["packages"]["keys"] = digests
    [source] = find(world.plan(repositories=MIRROR), "repositories.missing").fix.sources
    assert f"Signed-By: {key}\n" in source["text"]
    assert source.get("shared_key_path", OUR_KEY) == key


def test_a_source_with_the_earlier_key_path_is_not_drift():
    assert with_our_source(OUR_KEY, {OUR_KEY: "a"}).plan(repositories=MIRROR).findings == ()


def test_a_shared_key_is_restored_if_lost_and_left_alone_if_replaced():
    def signed_by(digests):
        plan = with_our_source(NVIDIAS_KEY, digests).plan(repositories=MIRROR)
        return [change.fix.sources[0]["text"].split()[-1] for change in plan.changes]

    assert signed_by({OUR_KEY: "a", NVIDIAS_KEY: "a"}) == []
    assert signed_by({OUR_KEY: "a"}) == [NVIDIAS_KEY]
    assert signed_by({OUR_KEY: "a", NVIDIAS_KEY: "theirs"}) == [OUR_KEY]


def test_the_other_file_that_lists_our_repository_is_named():
    """Field case 20."""
    world = with_our_source(NVIDIAS_KEY, {OUR_KEY: "a", NVIDIAS_KEY: "a"})
    world.raw["packages"]["sources"][LIST] = f"deb [signed-by=/docker.gpg] {URL} /\n"
    finding = find(world.plan(repositories=MIRROR), "repositories.changed")
    assert finding.summary.startswith(f"{LIST} lists the toolkit repository too, with another key")
    assert "shared_key_path" not in finding.fix.sources[0]


def test_two_files_of_others_that_stop_apt_are_both_named():
    world = World().converged()
    files = {f"/{name}.list": f"deb [signed-by=/{name}.gpg] {URL} /\n" for name in "ab"}
    world.raw["packages"]["sources"] = files
    assert "/a.list and /b.list" in find(world.plan(), "repositories.conflict").summary


def test_another_source_is_no_way_round_a_negative_priority():
    world = World().converged().offer(ubuntu_driver("595.91.07"))
    world.add_kernel(KERNEL, DRIVER, headers=True)
    world.offer({"libnvidia-compute": "595.91.07-1", "nvidia-dkms-open": "595.91.07-1"}, "", FLAT)
    world.hidden = [[name, version] for name, version, _, _ in world.offered if "-595" in name]
    rule = {"file": "/etc/apt/preferences", "line": 3, "text": "x", "patterns": ["/-595-/"]}
    world.raw["packages"]["exclusions"] = [rule]
    plan = world.plan(driver={"version": "595"})
    assert "/etc/apt/preferences, line 3" in find(plan, "driver.unavailable").summary
    assert plan.changes == []
