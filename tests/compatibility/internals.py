"""The only file here that imports the product. When a module moves, change this file alone."""

import time
from pathlib import Path
from unittest import mock

import click

from provisioner.cli import main
from provisioner.cli.options import Options
from provisioner.engine.events import Outcome
from provisioner.engine.runner import Engine
from provisioner.inventory.load import load
from provisioner.remote import arguments, journal, lease, session
from provisioner.remote.managers import dnf
from provisioner.remote.probe import host

COMMAND = main


def command_tree(command=main, name="provisioner"):
    """Each command's options, by every spelling, and its arguments, in order."""
    options, positional = {}, []
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            positional.append(_parameter(parameter))
            continue
        for spelling in (*parameter.opts, *parameter.secondary_opts):
            options[spelling] = _parameter(parameter)
    tree = {name: {"options": options, "arguments": positional}}
    for word, subcommand in getattr(command, "commands", {}).items():
        tree |= command_tree(subcommand, f"{name} {word}")
    return tree


def _parameter(parameter):
    facts = parameter.to_info_dict()
    kept = ("required", "nargs", "default", "is_flag")
    limits = ("param_type", "choices", "case_sensitive", "min", "max")
    limits += ("exists", "file_okay", "dir_okay")
    return {
        **{name: facts[name] for name in kept if name in facts},
        **{name: facts["type"][name] for name in limits if name in facts["type"]},
    }


def meaning_of(path):
    """What an inventory means, as far as `validate --json` does not show it."""
    inventory = load(path)
    sections = {name: getattr(inventory, name) for name in ("rollout", "drift", "cluster")}
    return {
        "digest": inventory.digest,
        "intent": {name: node.intent for name, node in inventory.nodes.items()},
        "sections": {
            name: section.model_dump(mode="json", by_alias=True)
            for name, section in sections.items()
            if section
        },
    }


def state_name(inventory, limit=None):
    """The NAME of the webhook's state file, and of the timer's units."""
    return Options(Path(inventory), limit, False).label


class Node:
    """Answers in the place of Ansible and SSH, with what a real node once answered.

    The journal and the lock are real files in `folder`, which the product's own node code reads and
    writes. A pass changes nothing, but from then on the probe gives `facts_after_pass`.
    """

    def __init__(self, folder, facts):
        self.folder, self.facts, self.facts_after_pass = folder, facts, None

    def attach(self, monkeypatch):
        monkeypatch.setattr(journal, "FOLDER", str(self.folder))
        monkeypatch.setattr(lease, "WORKING", str(self.folder / "working"))
        monkeypatch.setattr(Engine, "run", self._run)

    def _run(self, playbook, hosts, *_, **__):
        return {node.name: self._play(variables) for node, variables in hosts.items()}

    def _play(self, variables):
        outcome = Outcome(reply={"changed": False})
        if "provisioner_lock" in variables:
            outcome.reply |= session.lock(**variables["provisioner_lock"])
        if "provisioner_journal" in variables:
            assert self.facts_after_pass, f"a pass was not expected: {variables}"
            session.begin(**variables["provisioner_journal"])
            session.finish(variables["provisioner_run"])
            self.facts, outcome.roles = self.facts_after_pass, variables["provisioner_roles"]
        outcome.reply |= self._call(
            variables["provisioner_call"], variables["provisioner_arguments"]
        )
        return outcome

    def _call(self, name, given):
        if name == "probe.collect":
            return {"probe": {**self.facts["probe"], "state": host.state()}}
        if name == "questions.answer":
            return {"answers": {key: self.facts["answers"][key] for key in given["questions"]}}
        return getattr(session, name.removeprefix("session."))(**given)

    def kernel_arguments_of_ours(self):
        return arguments.ours()

    def unfinished_dnf_packages(self):
        return dnf._unfinished()

    def is_locked_after_boot(self, booted):
        with mock.patch("os.stat", return_value=mock.Mock(st_mtime=booted)):
            return lease._expiry(lease._load()) > time.time()
