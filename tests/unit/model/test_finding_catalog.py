"""Every id has an impact and a whole explanation, and a finding takes its impact from there."""

import json
import re
import shlex
from dataclasses import replace
from typing import get_args, get_type_hints

import click
import pytest
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.model import explanations
from provisioner.model import explanations as findings
from provisioner.model.finding import Finding, Impact, Refusal

CATALOG = findings.everything()
PROSE = ("cause", "evidence", "meanwhile", "cure", "prevention")


def test_every_id_is_in_its_prefixs_file_with_an_impact_and_a_kind_of_fix():
    kinds = get_type_hints(findings.Entry)
    for id, entry in CATALOG.items():
        assert findings.find(id) is entry, id
        assert entry.impact in get_args(kinds["impact"]), id
        assert entry.fix in get_args(kinds["fix"]), id


@pytest.mark.parametrize("part", PROSE)
def test_every_explanation_is_in_whole_sentences(part):
    for id, entry in CATALOG.items():
        text = getattr(entry, part)
        assert len(text.split()) >= 3 and text.endswith(".") and text.count("`") % 2 == 0, id


def test_every_error_has_a_command_in_its_cure():
    for id, entry in CATALOG.items():
        assert entry.fix == "none" or re.search(r"`\S+ [^`]+`", entry.cure), id


def test_the_commands_and_flags_that_it_names_exist():
    for id, entry in CATALOG.items():
        for line in re.findall(
            r"`provisioner ([^`]+)`", " ".join(getattr(entry, part) for part in PROSE)
        ):
            command, words = main, shlex.split(line)
            while isinstance(command, click.Group):
                command = command.get_command(click.Context(command), words.pop(0))
            assert command, f"{id}: {line}"
            flags = {flag for parameter in command.params for flag in parameter.opts}
            assert {word for word in words if word.startswith("-")} <= flags, f"{id}: {line}"


def test_explain_gives_every_part():
    entry = CATALOG["driver.mismatch"]
    document = json.loads(CliRunner().invoke(main, ["explain", "driver.mismatch", "--json"]).stdout)
    assert document.keys() >= {"version", "id", "impact", *PROSE}
    assert (document["impact"], document["cure"]) == ("down", entry.cure)
    text = CliRunner().invoke(main, ["explain", "driver.mismatch"]).stdout
    assert all(getattr(entry, part) in " ".join(text.split()) for part in PROSE)
    assert "`provisioner apply --limit NODE --allow reboot`" in text


def test_a_finding_has_the_impact_of_its_id_unless_it_is_given_another():
    assert Finding("driver.mismatch", "").impact is Impact.DOWN
    assert Finding("pins.missing", "").impact is Impact.AT_RISK
    assert Refusal("system.os", "").finding.impact is Impact.DRIFT
    assert Refusal("system.os", "", impact=Impact.DOWN).finding.impact is Impact.DOWN
    overridden = Finding("driver.mismatch", "", impact=Impact.DRIFT)
    assert replace(overridden, summary="another").impact is Impact.DRIFT


def test_neither_an_unknown_nor_a_warning_is_down_by_default():
    assert Finding("fabric_manager.unhealthy", "").impact is Impact.DOWN
    assert Finding("fabric_manager.unhealthy", "", unknown=True).impact is Impact.AT_RISK
    assert Finding("fabric_manager.unhealthy", "", severity="warning").impact is Impact.AT_RISK


def test_every_finding_about_the_driver_can_stand_for_its_outage():
    """Without the trait, an outage would be reported a second time, under another id."""
    for id, entry in explanations.everything().items():
        assert ("driver_outage" in entry.traits) == id.startswith("driver."), id
