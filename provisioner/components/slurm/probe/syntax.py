"""The syntax that slurm.conf and gres.conf share."""

import os
import re
from typing import Dict, Iterator, List

# The keys of one line in lower case, in their order, with their values.
Line = Dict[str, str]
_MAX_INCLUDES = 20  # deep
_MAX_NAMES = 1_000_000


def lines(path: str, cluster: str = "") -> List[Line]:
    """Those of the file and of all that it includes. A path may hold %c, the cluster's name."""
    found: List[Line] = []

    def add(file: str, depth: int) -> None:
        if depth > _MAX_INCLUDES:
            raise ValueError(f"{file} includes itself")
        for text in _logical_lines(file):
            include = re.match(r"(?i)\s*include\s+(\S+)", text)
            if include:
                name = include.group(1).replace("%c", cluster or cluster_name(found))
                add(os.path.join(os.path.dirname(path), name), depth + 1)
            elif "=" in text:
                pairs = re.findall(r'(\w+)\s*=\s*(?:"([^"]*)"|(\S*))', text)
                found.append({key.lower(): quoted or plain for key, quoted, plain in pairs})

    add(path, 0)
    return found


def _logical_lines(path: str) -> List[str]:
    with open(path, encoding="utf-8", errors="replace") as handle:
        without_comments = re.sub(r"(?<!\\)#.*", "", handle.read())
    return re.sub(r"\\[ \t\r]*\n", "", without_comments).splitlines()


def value(found: List[Line], key: str) -> str:
    """That of the last line that has the key."""
    return next((line[key] for line in reversed(found) if key in line), "")


def cluster_name(found: List[Line]) -> str:
    return value(found, "clustername").lower()


def expand(hostlist: str) -> List[str]:
    """`gpu[01-02],login` is gpu01, gpu02 and login. Device files are written in the same way."""
    patterns = re.findall(r"(?:\[[^]]*\]|[^,\s])+", hostlist)
    return [name for pattern in patterns for name in _expand_one(pattern)]


def _expand_one(pattern: str) -> Iterator[str]:
    parts = re.fullmatch(r"([^[]*)\[([^]]*)\](.*)", pattern)
    if not parts:
        yield pattern
        return
    start, ranges, rest = parts.groups()
    endings = list(_expand_one(rest))
    for each in ranges.split(","):
        first, _, last = each.strip().partition("-")
        numbers = range(int(first), int(last or first) + 1)
        if len(numbers) * len(endings) > _MAX_NAMES:
            raise ValueError(f"{pattern} has too many names")
        for number in numbers:
            yield from (f"{start}{number:0{len(first)}}{ending}" for ending in endings)
