"""Rules of the design that neither mypy nor import-linter can hold, checked on the source."""

import ast
import re
from dataclasses import fields
from functools import cache
from pathlib import Path

import pytest

from provisioner.components.node import Node
from provisioner.model import explanations
from provisioner.model.finding import Finding, Trait
from provisioner.model.section import setting_names
from provisioner.status import Status

PACKAGE = Path(__file__).parents[2] / "provisioner"
# Some findings, such as driver.version, are named after a setting, which code may look for.
SETTINGS = set(setting_names(Node))
MUTATORS = ("append", "extend", "insert", "pop", "remove", "clear", "update")
TEXT_TESTS = ("startswith", "endswith", "match", "fullmatch", "search")


@cache
def source_nodes():
    """Each node of the package's syntax that a rule is about, with its file."""
    kinds = (ast.Compare, ast.Call, ast.Match, ast.Attribute)
    return [
        (path.relative_to(PACKAGE), node)
        for path in sorted(PACKAGE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, kinds)
    ]


def offences(breaks_rule, applies_to=lambda path: True):
    return [
        f"{path}:{node.lineno}: {ast.unparse(node)}"
        for path, node in source_nodes()
        if breaks_rule(node) and applies_to(path)
    ]


def is_id_or_prose(node):
    if not isinstance(node, ast.Attribute):
        return False
    if node.attr == "id":
        # A distribution has an id too.
        return not re.search("system|distribution", ast.unparse(node.value))
    return node.attr in ("summary", "cause")


def is_fixed_text(node):
    """A literal, or a constant of the module. An id that came from another finding is neither."""
    return any(
        (isinstance(part, ast.Constant) and isinstance(part.value, str))
        or (isinstance(part, ast.Name) and part.id.isupper())
        or (isinstance(part, ast.Attribute) and part.attr.isupper())
        for part in ast.walk(node)
    )


def names_a_finding(node):
    literals = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
    texts = [text for text in literals if isinstance(text, str) and text not in SETTINGS]
    return any(explanations.find(text) for text in texts)


def decides_by_id_or_prose(node):
    match node:
        case ast.Compare():
            operands = [node.left, *node.comparators]
            if any(map(is_id_or_prose, operands)) and any(map(is_fixed_text, operands)):
                return True
            return names_a_finding(node)
        case ast.Call(func=ast.Attribute(attr=method, value=subject)) if method in TEXT_TESTS:
            return any(map(is_id_or_prose, [subject, *node.args]))
        case ast.Match():
            return is_id_or_prose(node.subject)
    return False


def test_no_decision_reads_a_findings_id_or_anyones_english():
    """Give the finding a `Trait`, or the failure a field. An id may still serve as a key."""
    assert offences(decides_by_id_or_prose) == []


@pytest.mark.parametrize(
    ("code", "is_refused"),
    [
        ('finding.id == "lock.held"', True),
        ('finding.id == "driver.version"', True),
        ("f.id in _TRANSIENT", True),
        ('"driver.missing" in ids', True),
        ('finding.id.startswith("driver.")', True),
        ('"first accept" in finding.summary', True),
        ("re.search(pattern, failure.cause)", True),
        ("finding.id not in known", False),
    ],
)
def test_that_rule_sees_each_way_of_breaking_it(code, is_refused):
    assert decides_by_id_or_prose(ast.parse(code, mode="eval").body) == is_refused


@pytest.mark.parametrize(
    ("trait", "families"),
    [
        (Trait.GPU_SERVICE, ("gpus.", "driver.", "fabric_manager.", "runtime.", "mig.")),
        (Trait.CONTAINER_RUNTIME, ("runtime.",)),
    ],
)
def test_no_finding_about_what_gpu_work_needs_escapes_verification(trait, families):
    ids = [id for id in explanations.everything() if id.startswith(families)]
    assert [id for id in ids if not Finding(id, "").has(trait)] == []


def test_only_a_status_writes_its_own_fields():
    names = {field.name for field in fields(Status)}

    def writes_a_field(node):
        if not isinstance(node, ast.Attribute):
            return False
        if node.attr in MUTATORS and isinstance(node.value, ast.Attribute):
            node = node.value
        elif not isinstance(node.ctx, ast.Store):
            return False
        return node.attr in names and ast.unparse(node.value) not in ("self", "outcome")

    assert offences(writes_a_field) == []


def test_the_loop_takes_the_time_from_its_clock():
    def reads_the_time(node):
        if not (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)):
            return False
        return node.value.id == "time" or (node.value.id, node.attr) == ("datetime", "now")

    def is_of_the_loop(path):
        # The keeper of a hook is a program of its own.
        return path.parts[0] in ("rollout", "cluster") and path.name != "hook_keeper.py"

    assert offences(reads_the_time, is_of_the_loop) == []
