"""The reference pages are complete and current."""

import re

from click.testing import CliRunner

from provisioner.cli import main
from provisioner.components.node import Settings
from provisioner.inventory.schema import FLEET_SECTIONS
from provisioner.model import explanations as findings
from provisioner.model.section import setting_names
from provisioner.report import reference
from tests.beds import ROOT


def first_column(page):
    cells = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs" / page).read_text())
    return set(re.findall(r"`(.+?)`", " ".join(cells)))


def test_every_setting_is_documented():
    models = {"": Settings, **{f"{name}.": model for name, model in FLEET_SECTIONS.items()}}
    names = {name for key, model in models.items() for name in setting_names(model, key)}
    assert names <= first_column("settings.md")
    rows = (ROOT / "docs/settings.md").read_text().splitlines()
    assert [row for row in rows if row.startswith("| `") and not row.endswith(". |")] == []


def test_the_references_are_current():
    for name, text in reference.pages(ROOT / "docs").items():
        assert (ROOT / "docs" / name).read_text() == text, "run `make generate`"


def test_every_finding_is_explained():
    assert findings.everything().keys() == first_column("findings.md")
    assert "apt-mark showhold" in CliRunner().invoke(main, ["explain", "pins.missing"]).stdout
    assert "pins.missing" in CliRunner().invoke(main, ["explain", "pin.missing"]).stderr


def test_every_finding_is_documented():
    folders = ("components", "plan", "rollout", "cluster", "drift")
    # These name Helm values, settings and files, which look like ids.
    others = {"values", "nvidia_drivers", "objections", "render", "rules", "cluster_rules"}
    others.add("discover")
    paths = [path for name in folders for path in (ROOT / "provisioner" / name).rglob("*.py")]
    source = "".join(
        path.read_text() for path in paths if not others & {path.stem, path.parent.name}
    )
    documented = first_column("findings.md")
    parts = "|".join({id.split(".")[0] for id in documented})
    named = set(re.findall(rf'"((?:{parts})\.[a-z0-9_]+)"', source))
    assert named == documented - {"site.NAME"}


def test_every_statement_on_safety_names_tests_that_exist():
    source = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    tests = set(re.findall(r"def (test_\w+)", source))
    statements = re.findall(r"(?m)^- .*\n(?:  .*\n)*", (ROOT / "docs/safety.md").read_text())
    assert len(statements) > 40
    for statement in statements:
        named = set(re.findall(r"<!-- (\w+) -->", statement))
        assert named and named <= tests, statement
