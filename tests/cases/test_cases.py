"""Decisions as data: a healthy node's probe with something changed, and the findings expected.

A case is:

    its name:
      settings: the inventory's, beyond `driver.version: "580"`
      probe: merged into the reply; `!without`, `!exactly VALUE` and `!edit [OLD, NEW]` replace
      findings: every finding, each with the fields that matter; `says` are parts of its summary
      changes: the steps of the plan's changes, in order

The archive of these nodes is empty. Decisions about packages are in tests/packaging.
"""

import pytest
import yaml

from tests.cases.healthy import FOLDER, Replacement, planned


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
    assert [change.fix.step for change in plan.changes] == case.get("changes", [])
