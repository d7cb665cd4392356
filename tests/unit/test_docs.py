import re

import pytest
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.inventory.cluster import Cluster
from provisioner.inventory.model import Settings
from provisioner.inventory.rollout import Rollout
from provisioner.inventory.section import Section
from provisioner.plan.order import FIXES
from tests.beds import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    text for page in PAGES for text in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text())
]
EXAMPLES += [path.read_text() for path in sorted(ROOT.glob("inventories/*.yaml"))]


def first_column(page):
    cells = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs" / page).read_text())
    return set(re.findall(r"`(.+?)`", " ".join(cells)))


def settings(model, prefix=""):
    for name, field in model.model_fields.items():
        if isinstance(field.default, Section):
            yield from settings(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_every_example_is_valid(text, tmp_path):
    (tmp_path / "inventory.yaml").write_text(text)
    result = CliRunner().invoke(main, ["validate", "-i", tmp_path / "inventory.yaml"])
    assert (result.exit_code, result.stderr) == (0, "")


def test_every_setting_is_documented():
    assert first_column("inventory.md") == {*settings(Settings), *settings(Rollout, "rollout.")}
    assert {*settings(Cluster, "cluster.")} <= first_column("cluster.md")


def test_every_finding_is_documented():
    folders = ("components", "plan", "rollout", "cluster")
    # These name Helm values, settings and files, which look like ids.
    others = ("values", "objections", "render")
    paths = [path for name in folders for path in (ROOT / "provisioner" / name).rglob("*.py")]
    source = "".join(path.read_text() for path in paths if path.stem not in others)
    documented = first_column("findings.md")
    parts = "|".join({id.split(".")[0] for id in documented})
    assert set(re.findall(rf'"((?:{parts})\.[a-z0-9_]+)"', source)) == documented


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_every_role_has_a_scenario():
    scenarios = {path.parent.name for path in ROOT.glob("molecule/*/molecule.yml")}
    assert scenarios == {fix.role for fix in FIXES}
