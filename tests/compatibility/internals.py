"""The only file here that imports the product. When a module moves, change this file alone."""

from pathlib import Path
from unittest import mock

import click

from provisioner.cli import main
from provisioner.cli.options import Options
from provisioner.components.boot.probe import command_line as arguments
from provisioner.components.host import probe as host
from provisioner.engine import calls
from provisioner.engine.events import Outcome
from provisioner.engine.runner import AnsibleEngine
from provisioner.inventory.load import load
from provisioner.packaging.node import dnf
from provisioner.remote import journal, lease, session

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
    return Options((Path(inventory),), limit, False).label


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
        monkeypatch.setattr(AnsibleEngine, "call", self._call_each)
        monkeypatch.setattr(AnsibleEngine, "change", self._change_each)

    def _call_each(self, each):
        return {
            node.name: Outcome({"changed": False, **self._reply(call)})
            for node, call in each.items()
        }

    def _change_each(self, passes, on_step, give_up):
        return {node.name: self._change(work) for node, work in passes.items()}

    def _change(self, work):
        assert self.facts_after_pass, f"a pass was not expected: {work}"
        session.begin(**vars(work.begin))
        session.finish(work.run)
        self.facts = self.facts_after_pass
        return Outcome(self._probe(), steps=[fix.step for fix in work.fixes])

    def _probe(self):
        return {"probe": {**self.facts["probe"], "state": host.state()}}

    def _reply(self, call):
        match call:
            case calls.Probe():
                return self._probe()
            case calls.Lock():
                return session.lock(**vars(call)) | self._probe()
            case calls.AskQuestions():
                return {"answers": {key: self.facts["answers"][key] for key in call.questions}}
        functions = {
            calls.Unlock: session.unlock,
            calls.NoteTurn: session.note,
            calls.AwaitWork: session.await_work,
            calls.Pause: session.pause,
            calls.RollCall: session.roll_call,
            calls.History: session.history,
        }
        return functions[type(call)](**vars(call))

    def kernel_arguments_of_ours(self):
        return arguments.added_arguments()

    def unfinished_dnf_packages(self):
        return dnf._unfinished()

    def is_locked_after_boot(self, booted):
        with mock.patch("os.stat", return_value=mock.Mock(st_mtime=booted)):
            return lease._remaining(lease._load()) > 0
