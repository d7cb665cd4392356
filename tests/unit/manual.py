"""The manual's pages, taken apart for the tests that hold them to the product."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.beds import ROOT

README = ROOT / "README.md"
PAGES = [
    README,
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("roles/*/README.md")),
]
# tests/collection/test_walkthrough.py writes this page's blocks to their files, and runs them.
WALKTHROUGH = ROOT / "docs/architecture.md"

_FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
_SEPARATOR = re.compile(r" (?:&&|\|\|?) ")
_REDIRECTION = re.compile(r" >>? \S+")


@dataclass(frozen=True)
class Block:
    page: Path
    language: str
    text: str

    def session(self):
        """Each line that is typed at the prompt of a `console` block, with what it prints."""
        parts = re.split(r"(?m)^\$ (.*)\n", self.text)
        assert parts[0] == "", f"a console block of {self.page.name} does not start with a command"
        return list(zip(parts[1::2], parts[2::2], strict=True))

    def typed_lines(self):
        if self.language == "console":
            return [line for line, _ in self.session()]
        if self.language == "sh":
            return self.text.replace("\\\n", "").splitlines()
        return []


@cache
def blocks(page):
    return [Block(page, *found) for found in _FENCED.findall(page.read_text())]


def every_block(language):
    return [block for page in PAGES for block in blocks(page) if block.language == language]


@cache
def prose(page):
    return _FENCED.sub("", page.read_text())


@cache
def inline_code(page):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", prose(page))]


def commands_of(line):
    """The words of each command in a line of shell."""
    parts = _SEPARATOR.split(_REDIRECTION.sub("", line))
    commands = [shlex.split(part, comments=True) for part in parts]
    return [words for words in commands if words]
