"""Each command in the manual is one that its program takes. Its own parser is asked, in-process."""

import argparse
import importlib
import re
import shlex
import subprocess
import sys
from unittest.mock import patch

import click
import pytest

from provisioner.cli import main
from provisioner.components.updates import way_back
from tests.beds import ROOT
from tests.unit import manual

MAKE_TARGETS = set(re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text()))
# Of these, only the shell's syntax is checked.
ORDINARY_PROGRAMS = {".", "cat", "echo", "grep", "head", "kubectl", "ls", "ssh", "tee"}
# What the manual writes where a reader puts a value of their own, and a value that would do.
PLACEHOLDERS = {"N": "2", "ROLE": "driver"}


class Refused(Exception):
    """The program would not take the command."""


class Parsed(Exception):
    """Ends a program once it has read its arguments."""


def require(condition, words):
    if not condition:
        raise Refused(shlex.join(words))


def subcommand(words):
    """The subcommand or group that the first words name, and the rest of the words."""
    command, rest = main, list(words)
    while isinstance(command, click.Group) and rest and rest[0].islower() and rest[0][0] != "-":
        require(rest[0] in command.commands, words)
        command = command.commands[rest.pop(0)]
    return command, rest


def check_provisioner(words):
    command, rest = subcommand(words)
    # The files that a command names are the reader's, and need not exist.
    with patch.object(click.Path, "convert", lambda self, value, *_: value):
        try:
            command.make_context(command.name, rest, click.Context(main, **main.context_settings))
        except click.UsageError as error:
            raise Refused(error.format_message()) from error


def parse_with(parse, words):
    try:
        return parse(words)
    except SystemExit as exit:
        require(not exit.code, words)  # --help exits with 0
        return None


def check_python(words):
    option, name, *rest = words
    require(option == "-m", words)
    if name == "venv":
        return
    is_package = (ROOT / name.replace(".", "/")).is_dir()
    module = importlib.import_module(f"{name}.__main__" if is_package else name)

    def only_parse(parser):
        _, unknown = parse_with(parser.parse_known_args, rest) or (None, [])
        require(not unknown, words)
        raise Parsed

    require("argparse" in vars(module) or not rest, words)
    if rest:
        with patch.object(argparse.ArgumentParser, "parse_args", only_parse), pytest.raises(Parsed):
            module.main()
    if name == "lab" and rest[0] == "fault":
        with patch.object(sys, "path", [*sys.path, str(ROOT / "lab/standins")]):
            parse_with(importlib.import_module("inject_fault")._parser().parse_args, rest[3:])


def check_make(words):
    require(set(words) <= MAKE_TARGETS, words)


def check_molecule(words):
    require(words[:2] == ["test", "-s"], words)
    is_added_by_the_walkthrough = f"`molecule/{words[2]}/" in manual.prose(manual.WALKTHROUGH)
    require((ROOT / "molecule" / words[2]).is_dir() or is_added_by_the_walkthrough, words)


def check_pip(words):
    from pip._internal.commands import create_command

    parsed = parse_with(create_command(words[0]).parser.parse_args, words[1:])
    options, names = parsed
    for name in [*names, *options.requirements]:
        is_the_project = f'name = "{name}"' in (ROOT / "pyproject.toml").read_text()
        require(is_the_project or (ROOT / name).exists(), words)


def ansible_checker(tool):
    def check(words):
        module = importlib.import_module(f"ansible.cli.{tool}")
        program = getattr(module, f"{tool.capitalize()}CLI")([f"ansible-{tool}", *words])
        program.init_parser()
        parse_with(program.parser.parse_args, words)
        folder = {"playbook": "playbooks", "doc": "roles"}.get(tool)
        for name in re.findall(r"provisioner\.gpu\.(\w+)", " ".join(words)):
            require(name in {path.stem for path in (ROOT / folder).iterdir()}, words)

    return check


def check_ansible_builder(words):
    from ansible_builder import cli

    parse_with(cli.parse_args, words)


def check_package_manager(manager):
    """The manual gives the command that a failed update prints."""
    return lambda words: require(words[:-1] == way_back._REMOVE[manager].split()[1:], words)


CHECKERS = {
    "provisioner": check_provisioner,
    "python": check_python,
    "python3": check_python,
    "make": check_make,
    "molecule": check_molecule,
    "pip": check_pip,
    "ansible-builder": check_ansible_builder,
    **{f"ansible-{name}": ansible_checker(name) for name in ("playbook", "galaxy", "doc", "vault")},
}
ON_A_NODE = {"apt-get": check_package_manager("apt"), "dnf": check_package_manager("dnf")}


def check(words):
    words = [PLACEHOLDERS.get(word, word) for word in words]
    program, *rest = words[1:] if words[0] == "sudo" else words
    if program not in ORDINARY_PROGRAMS:
        checkers = CHECKERS | ON_A_NODE
        require(program in checkers, words)
        checkers[program](rest)


def typed_lines():
    blocks = [block for page in manual.PAGES for block in manual.blocks(page)]
    return sorted({line for block in blocks for line in block.typed_lines()})


def inline_commands(programs):
    found = {code for page in manual.PAGES for code in manual.inline_code(page)}
    return sorted(code for code in found if " " in code and code.split()[0] in programs)


def refusals(checker, commands):
    for words in commands:
        try:
            checker(words)
        except Refused as error:
            yield f"{shlex.join(words)}: {error}"


def test_every_command_in_a_block_is_taken():
    commands = [words for line in typed_lines() for words in manual.commands_of(line)]
    assert len(commands) > 100
    assert list(refusals(check, commands)) == []


def test_every_line_in_a_block_is_valid_shell():
    done = subprocess.run(["bash", "-n"], input="\n".join(typed_lines()), text=True)
    assert done.returncode == 0


def test_every_other_programs_command_in_the_prose_is_taken():
    commands = [shlex.split(code) for code in inline_commands(CHECKERS.keys() - {"provisioner"})]
    assert len(commands) > 15
    assert list(refusals(check, commands)) == []


def check_mention(words):
    """A sentence may name a flag without its value, or a command without what it requires."""
    command, rest = subcommand(words[1:] if words[0] == "provisioner" else words)
    options = {flag: parameter for parameter in command.params for flag in parameter.opts}
    for word, following in zip(rest, [*rest[1:], ""], strict=False):
        if word.startswith("-") and word != "--help":
            require(word in options, words)
            if isinstance(options[word].type, click.Choice) and following[:1].islower():
                require(following in options[word].type.choices, words)


def test_every_command_of_ours_in_the_prose_has_its_flags():
    mentions = [shlex.split(code) for code in inline_commands({"provisioner", *main.commands})]
    assert len(mentions) > 40
    assert list(refusals(check_mention, mentions)) == []


@pytest.mark.parametrize(
    "line",
    [
        "provisioner apply --alow reboot",
        "provisioner apply -i missing.yaml --allow all",
        "provisioner pause",
        "provisioner cluster upgrade",
        "python -m lab up DIR --os ubuntu-20.04",
        "python -m lab down DIR --force",
        "python -m lab fault DIR gpu01 melted",
        "make everything",
        "molecule test -s nothing",
        "pip install --no-indexes .",
        "pip install provisioner-gpu",
        "ansible-playbook provisioner.gpu.converge",
        "ansible-galaxy collection make",
        "ansible-builder build --name x",
        "sudo apt-get remove linux-image-RELEASE",
        "frobnicate --all",
    ],
)
def test_a_wrong_command_would_be_seen(line):
    with pytest.raises(Refused):
        check(shlex.split(line))


@pytest.mark.parametrize("line", ["plan --yes", "apply --allow all", "cluster upgrade"])
def test_a_wrong_mention_would_be_seen(line):
    with pytest.raises(Refused):
        check_mention(line.split())
