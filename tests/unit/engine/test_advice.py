"""The cures for troubles on the way into a node. What ssh and sudo say was captured in the lab."""

import io
import shlex
import subprocess
import sys

import pytest
from rich.console import Console

from provisioner.components.connection.settings import Ssh
from provisioner.components.node import Node
from provisioner.engine.advice import MAX_TOLD_APART, with_cures
from provisioner.engine.events import Outcome
from provisioner.remote import bundle
from provisioner.report.terminal import Terminal
from provisioner.status import Status

NOT_SENT = (
    'Task failed: Data could not be sent to remote host "10.0.0.7". '
    "Make sure this host can be reached over ssh: "
)
NO_REPLY = "the node gave no reply: "
DENIED = "ana@10.0.0.7: Permission denied (publickey,password)."
UNKNOWN = (
    "No ED25519 host key is known for {} and you have requested strict checking.\r\n"
    "Host key verification failed."
)
CHANGED = (
    "@    WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED!     @\r\n"
    "Offending ED25519 key in /home/ana/.ssh/known_hosts:1\r\n"
    "Host key for [10.0.0.7]:2222 has changed and you have requested strict checking.\r\n"
    "Host key verification failed."
)
OPEN_KEY = (
    "@         WARNING: UNPROTECTED PRIVATE KEY FILE!          @\r\n"
    "Permissions 0644 for '/my keys/id' are too open.\r\n"
    f'Load key "/my keys/id": bad permissions\r\n{DENIED}'
)
EXPIRED = "WARNING: Your password has expired.\nPassword change required but no TTY available."
TARGET = "-i '/my keys/id' -p 2222 ana@10.0.0.7"


def node(name="gpu01", address="10.0.0.7", **ssh):
    settings = {"user": "ana", "port": 2222, "key_file": "/my keys/id", **ssh}
    return Node(name=name).model_copy(
        update={"address": address, "ssh": Ssh().model_copy(update=settings)}
    )


def failure(message):
    outcome = Outcome()
    kind = "runner_on_unreachable" if message.startswith(NOT_SENT) else "runner_on_failed"
    outcome.record(kind, {"task": "Probe the node", "res": {"msg": message}})
    return outcome.failure


def cause(message, **ssh):
    [cured] = with_cures({node(**ssh): failure(message)}).values()
    return cured.cause


@pytest.mark.parametrize(
    ("said", "cure"),
    [
        (UNKNOWN.format("[10.0.0.7]:2222"), f"\n  ssh {TARGET} true\n"),
        (CHANGED, "\n  ssh-keygen -f /home/ana/.ssh/known_hosts -R '[10.0.0.7]:2222'\n"),
        (DENIED, "refused for ana with /my keys/id"),
        (DENIED, "ssh-add '/my keys/id'\n"),
        (DENIED, f"\n  ssh-copy-id {TARGET}\n"),
        (OPEN_KEY, "\n  chmod 600 '/my keys/id'\n"),
        (f"no such identity: /id: No such file or directory\r\n{DENIED}", "/id does not exist"),
        ("ana@10.0.0.7: Permission denied (password).", "PubkeyAuthentication yes"),
        (
            "Your account has expired; please contact your system administrator.\n"
            "Connection closed by 10.0.0.7 port 2222",
            "chage --expiredate -1 ana\n",
        ),
        ("ssh: connect to host 10.0.0.7 port 2222: Connection refused", "set ssh.port"),
        ("Connection reset by 10.0.0.7 port 2222", "after failed logins"),
        ("Connection closed by UNKNOWN port 65535", "the jump host refused"),
    ],
)
def test_a_trouble_of_ssh_names_its_cure_and_keeps_its_last_words(said, cure):
    assert cure in cause(NOT_SENT + said)
    assert cause(NOT_SENT + said).endswith(f"\n({said.splitlines()[-1]})")


@pytest.mark.parametrize(
    ("said", "cure"),
    [
        ("Task failed: Missing sudo password", "set ssh.become_password, or pass -K"),
        ("Task failed: Incorrect sudo password", f"ssh -t {TARGET} sudo -k true"),
        (NO_REPLY + "ana is not in the sudoers file.", "\n  ana ALL=(ALL) ALL\n"),
        (NO_REPLY + "sudo: sorry, you must have a tty to run sudo", "Defaults:ana !requiretty"),
        (NO_REPLY + "/bin/sh: 1: sudo: not found", "Set ssh.user: root"),
        (NO_REPLY + EXPIRED, f"\n  ssh {TARGET}\n"),
        (NO_REPLY + "the node has no Python 3", f"{TARGET} sudo apt-get install python3"),
        (NO_REPLY + "Traceback\nModuleNotFoundError: No module named 'json'", "install python3"),
    ],
)
def test_a_trouble_on_the_node_names_its_cure(said, cure):
    assert cure in cause(said)


def test_a_python_that_is_too_old_says_so_before_it_meets_newer_syntax():
    script = "import sys; sys.version_info = (3, 5, 2)\n" + bundle.script(bundle.reply, {})
    ended = subprocess.run([sys.executable, "-IS"], input=script, text=True, capture_output=True)
    assert "needs Python 3.6 or later" in cause(NO_REPLY + ended.stderr)


def test_a_name_that_does_not_resolve_is_the_nodes_or_anothers():
    said = f"{NOT_SENT}ssh: Could not resolve hostname gpu.invalid: Name or service not known"
    assert "set the node's `address`" in cause(said, address="gpu.invalid")
    assert "`address`" not in cause(said)


def test_the_command_takes_the_inventorys_way_to_the_node():
    said = cause(NOT_SENT + UNKNOWN.format("x"), bastion="bo@jump:23", known_hosts_file="/a b")
    *words, proxy, target, _ = shlex.split(said.splitlines()[1])
    files = ["-i", "/my keys/id", "-o", 'UserKnownHostsFile="/a b"']
    assert (words, target) == (["ssh", *files, "-p", "2222", "-o"], "ana@10.0.0.7")
    assert shlex.split(proxy) == ["ProxyCommand=ssh", *files, "-W", "[%h]:%p", "ssh://bo@jump:23"]


def test_what_a_step_says_of_another_host_gets_no_cure():
    for said in (DENIED, "Connection refused", "Host key verification failed."):
        assert with_cures({node(): failure(said)}) == {}


def unknown_hosts(count, **ssh):
    failures = {}
    for number in range(1, count + 1):
        name = f"gpu{number:03}"
        failures[node(name, name, **ssh)] = failure(NOT_SENT + UNKNOWN.format(f"[{name}]:2222"))
    return failures


def test_a_few_nodes_get_their_own_commands():
    cured = with_cures(unknown_hosts(MAX_TOLD_APART))
    assert [f"ana@{each.name} true" in own.cause for each, own in cured.items()] == [True] * 3


def test_a_fleet_with_one_trouble_shares_one_text_and_another_trouble_stays_apart():
    other = node("bench")
    cured = with_cures(unknown_hosts(300) | {other: failure(NOT_SENT + DENIED)})
    assert "ssh-copy-id" in cured.pop(other).cause
    assert {(each.step, each.unreachable) for each in cured.values()} == {("connect", True)}
    assert [f"ana@{each.name} true" in own.cause for each, own in cured.items()] == [True] * 300
    [shared] = {each.shared_cause for each in cured.values()}
    assert "That is for gpu001. All 300 have this trouble." in shared
    assert shared.endswith("\n  ssh-keyscan -p 2222 gpu{001..300} >> ~/.ssh/known_hosts")


def test_no_scan_is_offered_that_could_not_pass_the_bastion():
    [shared] = {each.shared_cause for each in with_cures(unknown_hosts(5, bastion="jump")).values()}
    assert "All 5 have this trouble" in shared and "ssh-keyscan" not in shared


def test_a_narrow_terminal_shows_the_fleet_once_and_keeps_its_commands_whole():
    statuses = [Status(each, failure=own) for each, own in with_cures(unknown_hosts(5)).items()]
    console = Console(file=io.StringIO(), width=50, force_terminal=True, soft_wrap=True)
    Terminal(console, None).plan(statuses, whole=True)
    text = console.file.getvalue()
    assert text.count("ssh-keyscan -p 2222 gpu{001..005} >> ~/.ssh/known_hosts") == 1
