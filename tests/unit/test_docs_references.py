"""What the manual and the product's own texts point at exists: pages, headings and commands."""

import re
import shlex
from functools import cache

import click
import pytest

from provisioner.cli import main
from tests.beds import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")


@cache
def anchors(page):
    """As GitHub makes them. It numbers those of a heading that comes again, and we use none."""
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, target):
    name, _, anchor = target.partition("#")
    path = page.parent / name if name else page
    return path.exists() and (not anchor or anchor in anchors(path))


def test_every_link_leads_to_a_file_and_its_heading():
    pages = [*PAGES, *ROOT.glob("roles/*/README.md")]
    links = [
        (page, each) for page in pages for each in re.findall(r"\]\((.+?)\)", page.read_text())
    ]
    assert len(links) > 300
    assert [f"{page.name}: {each}" for page, each in links if not leads_somewhere(page, each)] == []
    assert not leads_somewhere(PAGES[0], "docs/drift.md#no-such-heading")


def test_every_page_that_the_product_names_exists():
    files = [*ROOT.glob("provisioner/**/*.py"), *ROOT.glob("provisioner/**/*.yaml")]
    text = "".join(path.read_text() for path in [*files, *ROOT.glob("inventories/*.yaml")])
    named = set(re.findall(r"docs/[a-z-]+\.md(?:#[\w-]+)?", text))
    assert len(named) > 20
    assert [each for each in named if not leads_somewhere(PAGES[0], each)] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def commands_in_blocks(program):
    """The words after the program's name, in each command that a reader is told to type."""
    for page in PAGES:
        for language, block in FENCED.findall(page.read_text()):
            prompt = "" if language == "sh" else r"\$ "
            for line in re.findall(rf"(?m)^{prompt}(.*)", block.replace("\\\n", "")):
                for part in re.split(r" (?:&&|\|\|?|>>?) ", line):
                    if part.startswith(f"{program} "):
                        yield shlex.split(part, comments=True)[1:]


def parse(words):
    """As the command line does, but for the files that it names, which are the reader's."""
    command = main
    while isinstance(command, click.Group):
        command, words = command.commands[words[0]], words[1:]
    try:
        command.make_context(command.name, list(words))
    except click.BadParameter as error:
        if isinstance(error, click.MissingParameter) or not isinstance(
            error.param.type, click.Path
        ):
            raise


@pytest.mark.parametrize(
    "words", sorted(set(map(tuple, commands_in_blocks("provisioner")))), ids=" ".join
)
def test_every_command_in_a_block_is_one_that_the_product_takes(words):
    parse(words)


def test_a_wrong_command_would_be_seen():
    assert len(list(commands_in_blocks("provisioner"))) > 50
    for words in (["apply", "--alow", "reboot"], ["apply", "--allow", "all"], ["pause"]):
        with pytest.raises(click.UsageError):
            parse(words)


def test_every_flag_in_the_prose_exists():
    for page in PAGES:
        prose = FENCED.sub("", page.read_text())
        for words in map(str.split, re.findall(r"`provisioner ([a-z][^`]*)`", prose)):
            command = main
            while isinstance(command, click.Group) and words and words[0].islower():
                command = command.commands[words.pop(0)]
            flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
            assert {word for word in words if word.startswith("-")} <= flags, page.name


def test_every_target_of_make_exists():
    targets = set(re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text()))
    named = {word for words in commands_in_blocks("make") for word in words}
    named.update(*(re.findall(r"`make ([\w-]+)`", page.read_text()) for page in PAGES))
    assert "test" in named and named <= targets
