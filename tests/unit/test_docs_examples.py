"""The manual's inventories, plays and other YAML are valid, and its offline commands are run."""

import json
import re
from functools import cache

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.collection.settings import read_node
from provisioner.model import explanations
from tests.beds import ROOT
from tests.cases import test_cases
from tests.unit import manual

INVENTORIES = [block.text for block in manual.every_block("yaml") if "- hosts:" not in block.text]
INVENTORIES += [path.read_text() for path in sorted(ROOT.glob("inventories/*.yaml"))]
# These commands contact nothing.
OFFLINE = re.compile(
    r"provisioner (validate|explain|mirror-list|cluster render|init(?! --discover))|cat "
)


@cache
def schema():
    return jsonschema.Draft7Validator(json.loads(CliRunner().invoke(main, ["schema"]).stdout))


def test_every_inventory_is_valid(tmp_path):
    (tmp_path / "roles").symlink_to(ROOT / "inventories/roles")
    assert len(INVENTORIES) > 30
    for text in INVENTORIES:
        (tmp_path / "inventory.yaml").write_text(text)
        result = CliRunner().invoke(main, ["validate", "-i", tmp_path / "inventory.yaml"])
        assert (result.exit_code, result.stderr) == (0, ""), text


def test_the_schema_takes_every_inventory_and_no_misspelt_key():
    for text in INVENTORIES:
        schema().validate(yaml.load(text, yaml.CSafeLoader))
    assert not schema().is_valid({"nodes": {"a": {"driver": {"verison": "580"}}}})


def check_play(play, folder):
    """The collection's own reading of a role's variables raises if one has a wrong value."""
    for use in play["roles"]:
        role = use["role"].removeprefix("provisioner.gpu.")
        variables = play.get("vars", {}) | use
        read_node(role, "gpu01", folder, variables.get)


def test_all_other_yaml_is_valid_for_what_it_is(tmp_path, monkeypatch):
    """A block that `validate` cannot take by itself is marked `yml`."""
    (tmp_path / "roles").symlink_to(ROOT / "inventories/roles")
    (tmp_path / "files").mkdir()
    (tmp_path / "files/fleet.pem").symlink_to(
        ROOT / "tests/compatibility/d3f59af/inventories/public.pem"
    )
    blocks = manual.every_block("yml") + manual.every_block("yaml")
    seen = set()
    for block in blocks:
        if block.page == manual.WALKTHROUGH or block.text in INVENTORIES:
            continue
        content = yaml.load(block.text, yaml.CSafeLoader)
        if isinstance(content, list):
            seen.add("play")
            check_play(content[0], tmp_path)
        elif "provisioner_defaults" in content:
            seen.add("group variables")
            read_node("toolkit", "gpu01", tmp_path, content.get)
        elif "jobs" in content:
            # tests/outputs/test_pipeline.py gives these to actionlint.
            assert block.page.name == "reviewing.md"
        elif block.page.name == "testing.md":
            seen.add("case")
            monkeypatch.setattr(test_cases, "CASES", content)
            test_cases.test_case(*content)
        else:
            seen.add("part of an inventory")
            schema().validate(content)
    assert len(seen) == 4


def files_shown_before(session):
    """A block's first line may name its file, as `# base.yaml` does. Others are the inventory."""
    blocks = manual.blocks(session.page)
    files = {}
    for block in blocks[: blocks.index(session)]:
        if block.language in ("yaml", "yml"):
            named = re.match(r"# ([\w.]+)\n", block.text)
            files[named[1] if named else "inventory.yaml"] = block.text
    return files


def output_of(line, folder):
    first, *filters = manual.commands_of(line)
    if first[0] == "cat":
        text = (folder / first[1]).read_text()
    else:
        text = CliRunner().invoke(main, first[1:], catch_exceptions=False).output
    for program, *options, wanted in filters:
        assert program == "grep" and options in ([], ["-v"])
        lines = text.splitlines(keepends=True)
        text = "".join(each for each in lines if (wanted in each) != bool(options))
    return text


def matches(shown, printed):
    """A line of only `…` stands for lines that are left out."""
    pieces = re.split(r"(?m)^ *…\n", shown)
    return re.fullmatch(r"(?:.*\n)+".join(map(re.escape, pieces)), printed) is not None


def is_offline(session):
    needs_ansible = "nodes_from" in files_shown_before(session).get("inventory.yaml", "")
    starts_with_ours = session.text.startswith("$ provisioner")
    return starts_with_ours and not needs_ansible and all(map(OFFLINE.match, session.typed_lines()))


SESSIONS = [block for block in manual.every_block("console") if is_offline(block)]


@pytest.mark.parametrize("session", SESSIONS, ids=lambda block: block.page.name)
def test_an_offline_command_prints_what_is_shown(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if not session.text.startswith("$ provisioner init"):
        for name, text in files_shown_before(session).items():
            (tmp_path / name).write_text(text)
    for line, shown in session.session():
        printed = output_of(line, tmp_path)
        assert matches(shown, printed), printed


def test_output_that_differs_would_be_seen():
    assert len(SESSIONS) >= 6
    assert matches("a\n…\nd\n", "a\nb\nc\nd\n")
    assert not matches("a\n…\nd\n", "a\nb\nd\ne\n")
    assert not matches("a\nd\n", "a\nb\nd\n")


def test_every_finding_in_a_report_exists():
    text = "".join(block.text for block in manual.every_block("console") + manual.every_block(""))
    shown = set(re.findall(r"(?m)^ +(?:DOWN|AT RISK|DRIFT|warning) +(\w+\.\w+)", text))
    assert len(shown) > 10
    assert {id for id in shown if not id.startswith("site.")} <= explanations.everything().keys()
