"""The lab's Ubuntu archive is held to Canonical's control files."""

import re

import pytest

from lab import ubuntu_driver
from tests.packaging import archive


def relations(stanza):
    return {
        field: sorted(item.strip() for item in stanza.get(field, "").split(",") if item)
        for field in archive.RELATIONS
    }


def canonicals(control):
    stanzas = archive.read_control(control)
    return {s["Package"]: relations(s) for s in stanzas if s["Architecture"] != "i386"}


def labs(packages):
    return {p.name: relations(dict(re.findall(r"(?m)^(\S+): (.*)", p.control()))) for p in packages}


@pytest.mark.parametrize("control", ["580-server-noble", "595-server-noble", "580-server-jammy"])
def test_a_branch_has_the_same_names_and_relations(control):
    assert labs(ubuntu_driver.packages(archive.version_of(control))) == canonicals(control)


@pytest.mark.parametrize(
    ("control", "successor"),
    [
        ("550-server-noble", "570.211.01"),
        ("570-server-noble", "580.126.20"),
        ("590-server-noble", "595.58.03"),
    ],
)
def test_a_retired_branch_has_the_same_transitional_packages(control, successor):
    ours = labs(ubuntu_driver.transitional(control[:3], archive.version_of(control), successor))
    theirs = {name: found for name, found in canonicals(control).items() if "firmware" not in name}
    assert {name: found for name, found in ours.items() if "-server" in name} == theirs
