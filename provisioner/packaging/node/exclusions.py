"""The lines of a package manager's configuration that hide packages from it."""

import glob
import os
import re
from typing import Iterator, List, Tuple

from provisioner.remote.shell import Reply, read

PREFERENCES = "/etc/apt/preferences"


def _rule(path: str, number: int, text: str, patterns: str, **more: object) -> Reply:
    names = re.findall(r"[^\s,]+", patterns)
    return dict(file=path, line=number, text=text.strip()[:200], patterns=names, **more)


def _lines(path: str) -> Iterator[Tuple[int, str]]:
    return enumerate((read(path) or "").splitlines(), 1)


def of_dnf(lock_list: str) -> List[Reply]:
    """A finding quotes each rule with its line number, which configparser does not keep."""
    rules = []
    for path in ["/etc/dnf/dnf.conf", *sorted(glob.glob("/etc/yum.repos.d/*.repo"))]:
        text = read(path) or ""
        # An indented line continues the value above it.
        option = r"(?m)^(exclude|excludepkgs|includepkgs)[ \t]*=(.*(?:\n[ \t]+\S.*)*)"
        for found in re.finditer(option, text):
            before = text[: found.start()]
            sections = re.findall(r"(?m)^\[([^]\n]+)\]", before)
            section = sections[-1] if sections else ""
            rule = _rule(
                path,
                before.count("\n") + 1,
                " ".join(found.group().split()),
                found.group(2),
                repository="" if section == "main" else section,
                keeps_only=found.group(1) == "includepkgs",
            )
            if rule["patterns"]:
                rules.append(rule)
    locks = lock_list or os.devnull
    for number, line in _lines(locks):
        if line.startswith("!"):
            rules.append(_rule(locks, number, line, line.strip()[1:]))
    return rules


def preference_parts() -> List[str]:
    """Without the file of NVIDIA's pinning package, which a change of driver replaces."""
    paths = sorted(glob.glob(PREFERENCES + ".d/*"))
    read_by_apt = [p for p in paths if re.fullmatch(r"[\w-]+|[\w.-]+\.pref", os.path.basename(p))]
    return [p for p in read_by_apt if os.path.isfile(p) and "nvidia-driver-pin" not in p]


def of_apt() -> List[Reply]:
    rules = []
    for path in [PREFERENCES, *preference_parts()]:
        packages = ""
        for number, line in _lines(path):
            field, _, value = (part.strip() for part in line.partition(":"))
            if field.lower() == "package":
                packages = value
            elif field.lower() == "pin-priority" and value.startswith("-"):
                rules.append(_rule(path, number, f"Package: {packages}, {line}", packages))
    return rules
