"""What `packages` asks for never holds up the driver, against real apt."""

import pytest

from provisioner.components.site import settings
from tests.packaging.test_matrix import COMPUTE, PREBUILT
from tests.unit.world import World

GRAPHICS, ITS_DEPENDENCY = "libnvidia-gl-580-server", "libnvidia-common-580-server"


@pytest.fixture
def compute(node, monkeypatch):
    """A package of any name can need a part of the driver. The metadata has only the driver's."""
    monkeypatch.setattr(settings, "_is_the_drivers", lambda name: False)
    return node().install([*COMPUTE.split(), PREBUILT], "580.126.20")


def planned(node, listed, ours=(), version="580"):
    is_installed = {name: name in node.installed for name in (*listed, *ours)}
    node.raw["site"] = {"is_installed": is_installed, "our_packages": ours}
    plan = World.plan(node, packages=listed, driver={"source": "distro", "version": version})
    assert not [finding.summary for finding in plan.findings if finding.blocks]
    return plan


def finding(plan, id):
    return next(each for each in plan.findings if each.id == id)


def test_a_package_that_is_refused_does_not_hold_up_a_change_of_driver(compute):
    plan = planned(compute, [GRAPHICS], version="595")
    assert not finding(plan, "packages.listed_missing").fix
    compute.carry_out(plan)
    assert compute.driver().startswith("595.")


def test_a_package_that_is_refused_blocks_nothing_by_itself(compute):
    missing = finding(planned(compute, ["nvidia-utils-595-server"]), "packages.listed_missing")
    assert not missing.fix
    assert "That is left for now" in missing.summary


def test_a_package_gives_its_place_on_the_list_to_one_that_needs_it(compute):
    compute.install([ITS_DEPENDENCY], "580.126.20")
    compute.carry_out(planned(compute, [GRAPHICS], ours=[ITS_DEPENDENCY]))
    assert {GRAPHICS, ITS_DEPENDENCY} <= compute.installed.keys()


def test_a_part_of_the_driver_stays_when_it_is_taken_off_the_list(compute):
    compute.install([GRAPHICS], "580.126.20")
    kept = finding(planned(compute, [], ours=[GRAPHICS]), "packages.unlisted_kept")
    assert (kept.severity, kept.fix) == ("warning", None)
