"""Reads an inventory's file as YAML, and explains what is wrong with one that is not."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.messages import PASTED_KEY, REPLACE_THE_SPACE, needs_import
from provisioner.inventory.yaml_tree import TreeBuilder
from provisioner.model.yaml_loader import LOADER

MAX_BYTES = 16 << 20
# A `[group]` heading, or a host with a variable.
_ANSIBLE_INI_LINE = r"(?m)^\[[\w:.-]+\]\s*$|^\S+ +ansible_\w+="
# What to suggest when this text is found near a syntax error.
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": REPLACE_THE_SPACE,
    "```": "remove the Markdown fence",
}


def read(path: Path) -> tuple[Any, list[Problem]]:
    """The document, and the problems that did not stop it from being read."""
    text = _read_text(path)
    if re.search(_ANSIBLE_INI_LINE, text):
        raise InventoryError(Problem(0, "", needs_import("an Ansible inventory")))
    if text.lstrip().startswith("{"):
        # JSON may be indented with tabs, and has none inside its strings.
        text = text.replace("\t", " ")
    builder = TreeBuilder(yaml.parse(text, Loader=LOADER))
    try:
        return builder.document(), builder.problems
    except yaml.MarkedYAMLError as error:
        raise InventoryError(*builder.problems, _syntax_problem(error, text)) from None
    except yaml.reader.ReaderError as error:
        text_before = text.partition(chr(error.character))[0]
        message = f"the control character U+{error.character:04X} is not allowed: save as UTF-8"
        raise InventoryError(Problem(text_before.count("\n") + 1, "", message)) from None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as handle:
            data = handle.read(MAX_BYTES + 1)
    except FileNotFoundError:
        message = "does not exist: name yours with -i, or write one with `provisioner init`"
        raise InventoryError(Problem(0, "", message)) from None
    except OSError as error:
        raise InventoryError(Problem(0, "", f"cannot be read: {error.strerror}")) from None
    if len(data) > MAX_BYTES:
        raise InventoryError(Problem(0, "", f"is larger than {MAX_BYTES >> 20} MiB"))
    try:
        # YAML marks its encodings as JSON does. PyYAML's own reader lacks one of them, UTF-32.
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InventoryError(Problem(line, "", "is not UTF-8 text: save it as UTF-8")) from None


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> Problem:
    """The parser's own message is not used, because it quotes a line that may hold a secret."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    message = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    nearby = "".join(text.split("\n")[max(line - 2, 0) : line])
    for mistake, hint in _HINTS.items():
        if mistake in nearby:
            message += f"; {hint}"
    # The parser may stumble only many lines after such a key.
    if "\xa0" not in nearby and (pasted := re.search(PASTED_KEY, text)):
        pasted_on = text.count("\n", 0, pasted.start()) + 1
        message += f"; on line {pasted_on}, {REPLACE_THE_SPACE}"
    return Problem(line, "", message)
