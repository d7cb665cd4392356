"""The module's options: as loaded, as we wrote them, and as the next boot will give them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from posixpath import basename

from provisioner.components.boot.probe.command_line import words
from provisioner.components.driver_options.parameters import PREFIX
from provisioner.components.driver_options.probe import OUR_FILE
from provisioner.model.reply import Raw
from provisioner.remote import modprobe
from provisioner.remote.modprobe import Rule


@dataclass(frozen=True)
class Assignment:
    name: str
    value: str
    source: str  # the line or kernel argument, to quote
    is_ours: bool
    overrules_ours: bool  # it comes later than our file, whether or not that exists


@dataclass(frozen=True)
class OptionFacts:
    names: frozenset[str]  # the options that the probe was asked about
    loaded: Mapping[str, str]  # under the names that the driver shows
    ours: Mapping[str, str] | None  # None if we have no file
    ours_at_boot: Mapping[str, str]
    known: frozenset[str] | None  # those of `names` that the next kernel's module has, if any
    arguments: tuple[str, ...]  # the next boot's kernel arguments that set one of `names`
    initramfs_rules: tuple[Rule, ...] | None  # if it loads the module, and they may be outdated


def assignments(rules: Sequence[Rule], arguments: Sequence[str] = ()) -> list[Assignment]:
    """In the order in which modprobe hands them to the kernel, where the last for a name wins."""
    found: list[Assignment] = []
    # Debian's `nvidia` is a command, which adds its options to those of the real module.
    for module in modprobe.DRIVER_MODULES:
        own = [rule for rule in rules if rule.module == module]
        options = [rule for rule in own if rule.kind == "options"]
        in_files = [rule for rule in options if "/modprobe.d/" in rule.path]
        for rule in in_files:
            is_later = module == "nvidia" and basename(rule.path) > basename(OUR_FILE)
            found += _in_text(rule.value, rule.quoted, is_later, is_ours=rule.path == OUR_FILE)
        for word in arguments:
            target, _, option = word.partition(".")
            if target.replace("-", "_") == module:
                found += _in_text(option, f"the kernel argument {word}", module == "nvidia")
        # The initramfs's list of modules and an `install` command put theirs on modprobe's own
        # command line. Of several such commands, only the first is run.
        listed = [rule for rule in options if rule not in in_files]
        commands = [rule for rule in own if rule.kind == "install"]
        for rule in listed + commands[:1]:
            found += _in_text(rule.value, rule.quoted, module == "nvidia")
    return found


def _in_text(text: str, source: str, is_later: bool, is_ours: bool = False) -> Iterator[Assignment]:
    for word in words(text):
        name, equals, value = word.replace('"', "").partition("=")
        # To the kernel, `-` and `_` in a name are the same.
        name = name.replace("-", "_")
        if equals and name.startswith(PREFIX):
            yield Assignment(name, value, source, is_ours, is_later)


def _in_our_file(text: str | None) -> dict[str, str]:
    return {each.name: each.value for each in assignments(list(modprobe.parse(text, OUR_FILE)))}


# Across a fleet, most nodes have the same.
@lru_cache(256)
def _parameters(text: str) -> tuple[tuple[str, str], ...]:
    return tuple(re.findall(r'(?m)^(\w+): "?(.*?)"?$', text))


def parse_driver_options(reply: Raw) -> OptionFacts | None:
    if "driver_options" not in reply:
        return None
    raw = reply["driver_options"]
    as_booted = raw["ours"] if raw["as_booted"] is None else raw["as_booted"]
    image = raw["initramfs"]
    return OptionFacts(
        names=frozenset(raw["names"]),
        loaded=dict(_parameters(raw["params"] or "")),
        ours=None if raw["ours"] is None else _in_our_file(raw["ours"]),
        ours_at_boot=_in_our_file(as_booted),
        known=None if raw["known"] is None else frozenset(raw["known"]),
        arguments=tuple(raw["arguments"]),
        initramfs_rules=None if image is None else tuple(Rule(*rule) for rule in image),
    )
