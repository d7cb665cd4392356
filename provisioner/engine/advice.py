"""What to do when ssh, sudo or Python fails on the way into a node.

Each cure is a few lines of text, in which a command has an indented line of its own.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from provisioner.components.node import Node
from provisioner.engine.events import CONNECT, Failure
from provisioner.inventory.names import compress

# docs/starting.md states this.
MAX_TOLD_APART = 3
_MAX_HOSTS_LENGTH = 200
_UNKNOWN_HOST = re.compile(
    r"host key is known for (?:\[(?P<bracketed>\S+)\]:(?P<port>\d+)|(?P<plain>\S+)) and"
)


@dataclass(frozen=True)
class _Case:
    """One node, and what was said when it failed."""

    node: Node
    said: str

    def find(self, pattern: str) -> str | None:
        found = re.search(pattern, self.said)
        return found[1] if found else None

    @property
    def user(self) -> str:
        return self.node.ssh.user or "USER"

    @property
    def address(self) -> str:
        return (self.node.address or self.node.name).strip("[]")

    def command(self, program: str, on_node: str = "") -> str:
        """The line that reaches the node as the inventory does, but may ask questions."""
        ssh = self.node.ssh
        files = ["-i", ssh.key_file] if ssh.key_file else []
        if path := ssh.known_hosts_file:
            # ssh splits this option's value at spaces.
            files += ["-o", "UserKnownHostsFile=" + (f'"{path}"' if " " in path else path)]
        words = [*files, "-p", str(ssh.port)] if ssh.port else [*files]
        if ssh.bastion:
            jump = shlex.join(["ssh", *files, "-W", "[%h]:%p", f"ssh://{ssh.bastion}"])
            words += ["-o", f"ProxyCommand={jump}"]
        words.append(f"{ssh.user}@{self.address}" if ssh.user else self.address)
        return f"  {program} {shlex.join(words)} {on_node}".rstrip()


def _changed_host_key(case: _Case) -> str:
    host = case.find(r"Host key for (\S+) has changed") or case.address
    path = case.node.ssh.known_hosts_file or case.find(r"Offending \S+ key in (.+):\d+")
    forget = shlex.join(["ssh-keygen", *(["-f", path] if path else []), "-R", host])
    return (
        f"the host key of {host} is not the known one. Only if you know why, as after a "
        f"reinstall, forget the old key and accept the new one:\n"
        f"  {forget}\n{case.command('ssh', 'true')}"
    )


def _unknown_host_key(case: _Case) -> str:
    return (
        "the host key is not known. Log in once, and accept it if the fingerprint is right:\n"
        + case.command("ssh", "true")
    )


def _open_key_file(case: _Case) -> str:
    path = case.find(r"Permissions \d+ for '(.+)' are too open") or "KEY"
    return f"ssh ignores a private key that others can read:\n  chmod 600 {shlex.quote(path)}"


def _missing_key_file(case: _Case) -> str:
    path = case.find(r"no such identity: (.+): No such file")
    return f"the private key {path} does not exist: set ssh.key_file to one that does"


def _keys_not_offered(case: _Case) -> str:
    return (
        "login refused: the node takes no key from this user, and a password cannot be used. "
        "Log in, set `PubkeyAuthentication yes` in /etc/ssh/sshd_config and reload sshd. "
        f"Then install your key:\n{case.command('ssh-copy-id')}"
    )


def _login_refused(case: _Case) -> str:
    user = case.find(r"(\S+)@\S+: Permission denied") or case.user
    key = case.node.ssh.key_file
    return (
        f"login refused for {user} with {key or 'your default keys'}. "
        "If either is wrong, set ssh.user or ssh.key_file.\n"
        "If the key has a passphrase, give it to an agent:\n"
        f'  eval "$(ssh-agent)"; ssh-add {shlex.quote(key) if key else ""}'.rstrip()
        + f"\nIf the node does not have the key yet:\n{case.command('ssh-copy-id')}"
    )


def _expired_account(case: _Case) -> str:
    return (
        "the account has expired. Set ssh.user to another, or run as root on the node:\n"
        f"  chage --expiredate -1 {case.user}"
    )


def _unknown_name(case: _Case) -> str:
    name = case.find(r"Could not resolve hostname (\S+):")
    setting = "set the node's `address`" if name == case.address.lower() else "add it to DNS"
    return f"the name {name} does not resolve: correct it, or {setting}"


def _closed_port(case: _Case) -> str:
    return (
        "no SSH server listens there. If it has another port, set ssh.port. If it is stopped, "
        "run on the node's console:\n  sudo systemctl start ssh || sudo systemctl start sshd"
    )


def _no_answer(case: _Case) -> str:
    return (
        "the node does not answer. See that it is on, and that its `address` and ssh.port are "
        "right. If it is behind a jump host, set ssh.bastion. To try by hand:\n"
        + case.command("ssh -v", "true")
    )


def _lost_at_bastion(case: _Case) -> str:
    """ssh discards what its ProxyCommand says when it is to keep the connection."""
    return (
        "the jump host refused the login, has an unknown host key, or cannot reach the node. "
        f"This shows which, and lets you accept a key:\n{case.command('ssh', 'true')}"
    )


def _dropped(case: _Case) -> str:
    return (
        "the node dropped the connection. sshd does so while it starts or stops, and for a while "
        f"after failed logins. Wait a minute, or try by hand:\n{case.command('ssh -v', 'true')}"
    )


def _expired_password(case: _Case) -> str:
    return f"the user's password has expired. Log in once to change it:\n{case.command('ssh')}"


def _sudo_needs_password(case: _Case) -> str:
    return "sudo asks for a password: set ssh.become_password, or pass -K to type it"


def _wrong_sudo_password(case: _Case) -> str:
    return (
        "sudo refused the password: correct ssh.become_password, or what you typed for -K. "
        f"To try one by hand:\n{case.command('ssh -t', 'sudo -k true')}"
    )


def _may_not_sudo(case: _Case) -> str:
    return (
        "sudo does not let this user run commands as root. Set ssh.user to one who may, or run "
        f"`visudo` as root on the node, and add as the last line:\n  {case.user} ALL=(ALL) ALL"
    )


def _sudo_needs_terminal(case: _Case) -> str:
    return (
        f"sudo is set to `requiretty`. Add `Defaults:{case.user} !requiretty` as the last line "
        f"in:\n{case.command('ssh -t', 'sudo visudo')}"
    )


def _no_sudo(case: _Case) -> str:
    return (
        "the node has no sudo. Set ssh.user: root, or run as root on the node (with dnf on the "
        "RHEL family):\n  apt-get install sudo"
    )


def _no_python(case: _Case) -> str:
    return "Python 3 is missing or incomplete. Install it (with dnf on the RHEL family):\n" + (
        case.command("ssh -t", "sudo apt-get install python3")
    )


def _old_python(case: _Case) -> str:
    return (
        "the node needs Python 3.6 or later, which every supported system has. Upgrade the "
        "system or, if /usr/bin/python3 was pointed at an older Python, point it back:\n"
        + case.command("ssh", "ls -l '/usr/bin/python3*'")
    )


_Cure = Callable[[_Case], str]
# The first that matches is taken. A step's own programs can say these too, of other hosts.
_WHILE_CONNECTING: dict[str, _Cure] = {
    r"HOST IDENTIFICATION HAS CHANGED|Host key for .* has changed": _changed_host_key,
    r"Host key verification failed": _unknown_host_key,
    r"(?s)UNPROTECTED PRIVATE KEY FILE.*Permission denied": _open_key_file,
    r"(?s)no such identity: .*Permission denied": _missing_key_file,
    r"Permission denied \((?![^)]*publickey)": _keys_not_offered,
    r"Permission denied \(|Too many authentication failures": _login_refused,
    r"Your account has expired": _expired_account,
    r"Could not resolve hostname": _unknown_name,
    r"Connection refused": _closed_port,
    r"Connection closed by UNKNOWN port 65535": _lost_at_bastion,
    r"timed out|No route to host|Network is unreachable": _no_answer,
    r"Connection (closed|reset)": _dropped,
}
_ONCE_CONNECTED: dict[str, _Cure] = {
    r"Password change required": _expired_password,
    r"Missing sudo password|a password is required|authentication is required": (
        _sudo_needs_password
    ),
    r"Incorrect sudo password": _wrong_sudo_password,
    r"is not in the sudoers file|is not allowed to (run sudo|execute)|I'm afraid I can't do that": (
        _may_not_sudo
    ),
    r"you must have a tty to run sudo": _sudo_needs_terminal,
    r"sudo: (command )?not found": _no_sudo,
    r"the node has no Python 3|(?s:gave no reply.*No module named)": _no_python,
    r"the node's Python is too old": _old_python,
}


def with_cures(failures: Mapping[Node, Failure]) -> dict[Node, Failure]:
    """Those of the failures that have a known cure, with it in their cause."""
    alike: dict[tuple[_Cure, Hashable], list[_Case]] = defaultdict(list)
    for node, failure in failures.items():
        if cure := _cure_for(failure):
            ssh = node.ssh
            route = (ssh.user, ssh.key_file, ssh.known_hosts_file, ssh.bastion, node.execution_node)
            alike[cure, route].append(_Case(node, failure.cause))
    cured = {}
    for (cure, _), cases in alike.items():
        causes = [_cause(cure, case) for case in cases]
        shared = _shared_cause(cure, cases, causes)
        for case, cause in zip(cases, causes, strict=True):
            cured[case.node] = replace(failures[case.node], cause=cause, shared_cause=shared)
    return cured


def _cure_for(failure: Failure) -> _Cure | None:
    cures = _ONCE_CONNECTED | _WHILE_CONNECTING if failure.step == CONNECT else _ONCE_CONNECTED
    return next((cure for words, cure in cures.items() if re.search(words, failure.output)), None)


def _shared_cause(cure: _Cure, cases: Sequence[_Case], causes: Sequence[str]) -> str:
    if len(cases) <= MAX_TOLD_APART or len(set(causes)) == 1:
        return ""
    shared = f"{causes[0]}\nThat is for {cases[0].node.name}. All {len(cases)} have this trouble."
    if cure is _unknown_host_key and (scan := _scan_of_all(cases)):
        shared += f" On a network that you trust, this accepts all of their keys:\n  {scan}"
    return shared


def _cause(cure: _Cure, case: _Case) -> str:
    evidence = case.said.removeprefix("the node gave no reply: ").splitlines()[-1]
    lines = [cure(case), f"({evidence})"]
    if site := case.node.execution_node.name:
        lines.append(f"This node is reached from the execution node {site}.")
    return "\n".join(lines)


def _scan_of_all(cases: Sequence[_Case]) -> str | None:
    """It names the hosts as ssh did, since ssh-keyscan does not read ~/.ssh/config."""
    node = cases[0].node
    named = [found for case in cases if (found := _UNKNOWN_HOST.search(case.said))]
    ports = {found["port"] for found in named}
    if node.ssh.bastion or node.execution_node.name or len(named) < len(cases) or len(ports) > 1:
        return None
    hosts = {found["plain"] or found["bracketed"] for found in named}
    if not all(re.fullmatch(r"\w[\w.:-]*", host) for host in hosts):
        return None
    # The shell writes the range [01:16] as {01..16}.
    ranges = re.sub(r"\[(\d+):(\d+)\]", r"{\1..\2}", compress(hosts)).replace(",", " ")
    if len(ranges) > _MAX_HOSTS_LENGTH:
        ranges = "-f FILE_OF_ADDRESSES"
    port = ports.pop()
    path = node.ssh.known_hosts_file
    target = shlex.quote(path) if path else "~/.ssh/known_hosts"
    return f"ssh-keyscan {f'-p {port} ' if port else ''}{ranges} >> {target}"
