"""Each requirement of the five guides has a test, or a reason why it cannot have one here."""

import re

import yaml

from tests.beds import ROOT, reference

COVERAGE = yaml.safe_load((ROOT / "tests/checklist.yaml").read_text())


def test_every_requirement_is_accounted_for():
    text = reference("../guides/CHECKLIST.md").read_text()
    required = re.findall(r"(?m)^- (\w+) (?:DO|CHK|VAL|K8S) ", text)
    listed = [id for part in COVERAGE.values() for ids in part.values() for id in ids.split()]
    assert sorted(listed) == sorted(required)


def test_every_named_test_exists():
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert [name for name in COVERAGE["tested"] if f"def test_{name}(" not in source] == []
