"""The real commands, over one node whose answers the test gives."""

import signal

from click.testing import CliRunner

from provisioner.cli import main
from provisioner.engine.runner import AnsibleEngine


def commands_on_one_node(folder, monkeypatch):
    """Returns what runs a command. The node gives `outcome` to every call, and None forbids any."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the handlers stay pytest's
    inventory = "defaults: {driver: {version: '580'}, gpus: {model: H100}}\nnodes: [a.invalid]"
    (folder / "inventory.yaml").write_text(inventory)

    def command(outcome, *argv):
        def answer(self, playbook, hosts, *_, **__):
            assert outcome, "a node was contacted"
            return {each.name: outcome for each in hosts}

        monkeypatch.setattr(AnsibleEngine, "run", answer)
        return CliRunner().invoke(main, [*argv, "-i", str(folder / "inventory.yaml")])

    return command
