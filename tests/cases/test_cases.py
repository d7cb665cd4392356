"""Decisions as data: a healthy node's probe with something changed, and the findings expected.

healthy.json is the probe's reply from a converged Ubuntu 24.04 lab node with four A100s. A case is:

    its name:
      settings: the inventory's, beyond `driver.version: "580"`
      probe: merged into the reply; `!without`, `!exactly VALUE` and `!edit [OLD, NEW]` replace
      findings: every finding, each with the fields that matter; `says` are parts of its summary
      changes: the roles of the plan's changes, in order

The archive of these nodes is empty. Decisions about packages are in tests/packaging.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import yaml

from provisioner.facts.parse import parse
from provisioner.inventory.model import Node
from provisioner.plan.plan import assess

FOLDER = Path(__file__).parent


@dataclass
class Replacement:
    tag: str
    value: object


class Loader(yaml.CSafeLoader):
    pass


def _replacement(loader, tag, node):
    if isinstance(node, yaml.MappingNode):
        return Replacement(tag, loader.construct_mapping(node, deep=True))
    if isinstance(node, yaml.SequenceNode):
        return Replacement(tag, loader.construct_sequence(node, deep=True))
    return Replacement(tag, None)


Loader.add_multi_constructor("!", _replacement)
CASES = {
    f"{path.stem}: {name}": case
    for path in sorted(FOLDER.glob("*.yaml"))
    for name, case in yaml.load(path.read_text(), Loader).items()
}


def edited(value, old, new):
    text = json.dumps(value)
    old, new = (json.dumps(part)[1:-1] for part in (old, new))
    assert old in text, f"the case edits {old}, which is not there"
    return json.loads(text.replace(old, new))


def merged(base, changes):
    result = dict(base)
    for key, change in changes.items():
        if not isinstance(change, Replacement):
            is_nested = isinstance(change, dict) and isinstance(base.get(key), dict)
            result[key] = merged(base[key], change) if is_nested else change
        elif change.tag == "without":
            del result[key]
        elif change.tag == "edit":
            result[key] = edited(base[key], *change.value)
        else:
            assert change.tag == "exactly"
            result[key] = change.value
    return result


def planned(probe=None, settings=None):
    healthy = json.loads((FOLDER / "healthy.json").read_text())
    stated = merged({"driver": {"version": "580"}}, settings or {})
    node = Node(name="gpu01", **stated).with_owner_defaults()
    facts = parse(merged(healthy, probe or {}))
    while (plan := assess(node, facts)).questions:
        nothing = {"trouble": "", "madison": "", "records": ""}
        answers = {question.key: nothing for question in plan.questions}
        facts = replace(facts, answers={**facts.answers, **answers})
    return node, facts, plan


def described(finding):
    return {
        "impact": str(finding.impact),
        "severity": finding.severity,
        "unknown": finding.unknown,
        "fix": str(finding.disruption) if finding.fix else None,
        "gpus": list(finding.gpus),
    }


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case = CASES[name]
    assert case.keys() <= {"settings", "probe", "findings", "changes"}
    _, _, plan = planned(case.get("probe"), case.get("settings"))
    assert sorted(finding.id for finding in plan.findings) == sorted(case["findings"])
    for finding in plan.findings:
        expected = {"severity": "error", "unknown": False, **(case["findings"][finding.id] or {})}
        for words in expected.pop("says", ()):
            assert words in finding.summary
        assert {key: described(finding)[key] for key in expected} == expected, finding.id
    assert [change.fix.role for change in plan.changes] == case.get("changes", [])
