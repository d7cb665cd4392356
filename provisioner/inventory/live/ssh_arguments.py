"""Find the bastion in Ansible's extra arguments for ssh."""

import re
import shlex
from dataclasses import dataclass

_OPTION = re.compile(r"(ProxyJump|ProxyCommand)\s*[= ]\s*(.+)", re.IGNORECASE)
# Any flags without a value, and then one that takes a value, as in -qW%h:%p.
_FLAG_WITH_VALUE = re.compile(
    r"-[46AaCfGgKkMNnqsTtVvXxYy]*(?P<flag>[BbcDEeFIiJLlmOoPpQRSWw])(?P<value>.*)"
)


@dataclass(frozen=True)
class Arguments:
    bastion: str | None
    has_more: bool  # there are also arguments that ssh.bastion cannot express


def parse(text: str) -> Arguments:
    try:
        options = _options(shlex.split(text))
        for flag, value in options:
            if found := _jump(flag, value):
                return Arguments(found.bastion, found.has_more or len(options) > 1)
    except ValueError:
        pass  # an unclosed quote
    return Arguments(None, bool(text.strip()))


def _options(words: list[str]) -> list[tuple[str, str]]:
    """Each flag with its value, and each operand under the flag ""."""
    found = []
    rest = iter(words)
    for word in rest:
        if match := _FLAG_WITH_VALUE.fullmatch(word):
            found.append((match["flag"], match["value"] or next(rest, "")))
        elif word.startswith("-"):
            found.append((word[1:], ""))
        else:
            found.append(("", word))
    return found


def _jump(flag: str, value: str) -> Arguments | None:
    if flag == "o" and (option := _OPTION.fullmatch(value)):
        if option[1].lower() == "proxycommand":
            return _proxy_command(option[2])
        flag, value = "J", option[2]
    # ssh.bastion is one hop.
    is_one_hop = flag == "J" and "," not in value and value.lower() != "none"
    return Arguments(value, has_more=False) if is_one_hop else None


def _proxy_command(command: str) -> Arguments | None:
    program, *words = shlex.split(command) or [""]
    options = _options(words)
    hosts = [value for flag, value in options if not flag]
    if program.rpartition("/")[2] != "ssh" or len(hosts) != 1:
        return None
    flags = dict(options)
    bastion = hosts[0]
    if "l" in flags:
        bastion = f"{flags['l']}@{bastion.rpartition('@')[2]}"
    if "p" in flags:
        bastion += f":{flags['p']}"
    return Arguments(bastion, bool(flags.keys() - {"", "W", "l", "p", "q"}))
