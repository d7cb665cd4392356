"""What `init --discover` says of the hosts that it leaves out."""

from click.testing import CliRunner

from provisioner.cli import main
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.runner import AnsibleEngine


def test_hosts_with_one_trouble_are_named_together_with_the_flag_for_it(tmp_path, monkeypatch):
    def refuse_all(self, calls):
        failure = Failure("connect", "login refused: set ssh.user", unreachable=True)
        return {node.name: Outcome(failure=failure) for node in calls}

    monkeypatch.setattr(AnsibleEngine, "call", refuse_all)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["init", "--discover", "gpu[01:20].invalid"])
    assert result.stderr.splitlines() == [
        "gpu[01:20].invalid were left out: login refused: set ssh.user",
        "With --discover, give ssh.user as USER@HOST.",
        "inventory.yaml was not written.",
    ]
    assert (result.exit_code, (tmp_path / "inventory.yaml").exists()) == (1, False)
