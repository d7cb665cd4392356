"""Node names, and ranges of them: Ansible's `gpu[01:16]`, and Slurm's `gpu[01-04,07]`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

MAX_NODES = 100_000
MAX_LENGTH = 253
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")
_BRACKETS = re.compile(r"\[([^][]*)\]")
_RANGE = re.compile(
    r"(?:(?P<first>[0-9]{1,9}):(?P<last>[0-9]{1,9})|(?P<letters>[a-z]:[a-z]|[A-Z]:[A-Z]))"
    r"(?::(?P<step>[1-9]\d{0,8}))?"
)
# One number alone is no list: to Ansible, `gpu[2]` is a member of the group gpu.
_SLURM_LIST = re.compile(r"[0-9]{1,9}(?:[-,][0-9]{1,9})+")
_NUMBERED_NAME = re.compile(r"(?P<prefix>.*?)(?P<number>\d{1,9})(?P<suffix>\D*)")


def check(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError("a node's name has only letters, digits, dots, dashes and underscores")
    if name in ("all", "ungrouped"):
        raise ValueError(f"`{name}` is Ansible's name for a group: rename the node")


def expand(pattern: str) -> list[str]:
    """The names that a pattern stands for. It may have several ranges, or none."""
    choices = []
    count, length = 1, 0
    # The split gives plain text and the insides of brackets in turn.
    for index, piece in enumerate(_BRACKETS.split(pattern)):
        is_range = index % 2 == 1
        members = _range_members(piece) if is_range else [piece]
        choices.append(members)
        # Both limits are judged piece by piece, before the names take any memory.
        count, length = count * len(members), length + len(members[0])
        if count > MAX_NODES:
            raise ValueError(f"expands to more than {MAX_NODES} nodes")
        if length > MAX_LENGTH:
            raise ValueError(f"a node's name has at most {MAX_LENGTH} characters")
    return ["".join(combination) for combination in product(*choices)]


def _range_members(text: str) -> list[str]:
    if _SLURM_LIST.fullmatch(text):
        return _slurm_list_members(text)
    found = _RANGE.fullmatch(text)
    if not found:
        raise ValueError("a range looks like [01:16], [a:f], [0:30:2] or [01-04,07]")
    if found["letters"]:
        first, last = found["letters"].split(":")
        return [chr(code) for code in _inclusive_range(ord(first), ord(last), found["step"])]
    first, last = found["first"], found["last"]
    numbers = _inclusive_range(int(first), int(last), found["step"])
    width = len(first) if first.startswith("0") else 1
    if width > 1 and len(last) != width:
        raise ValueError("both ends of a zero-padded range need the same number of digits")
    if len(numbers) > MAX_NODES:
        raise ValueError(f"expands to more than {MAX_NODES} nodes")
    return [f"{number:0{width}}" for number in numbers]


def _slurm_list_members(text: str) -> list[str]:
    members: list[str] = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        if "-" in last:
            raise ValueError("a range has two ends, as in [01-04]")
        members += _range_members(f"{first}:{last or first}")
        if len(members) > MAX_NODES:
            raise ValueError(f"expands to more than {MAX_NODES} nodes")
    return list(dict.fromkeys(members))


def _inclusive_range(first: int, last: int, step: str | None) -> range:
    if first > last:
        raise ValueError("a range must not run backwards")
    return range(first, last + 1, int(step or 1))


def compress(names: Iterable[str]) -> str:
    """The names as one short pattern that `--limit` accepts, such as `bench,gpu[01:03]`."""
    # Names that differ only in their last number, by prefix, number of digits and suffix.
    families: dict[tuple[str, int, str], list[int]] = defaultdict(list)
    for name in names:
        if found := _NUMBERED_NAME.fullmatch(name):
            family = (found["prefix"], len(found["number"]), found["suffix"])
            families[family].append(int(found["number"]))
        else:
            families[name, 0, ""] = []
    terms = []
    for (prefix, width, suffix), numbers in sorted(families.items()):
        if not numbers:
            terms.append(prefix)
        for first, last in _consecutive_runs(numbers):
            if first == last:
                terms.append(f"{prefix}{first:0{width}}{suffix}")
            else:
                terms.append(f"{prefix}[{first:0{width}}:{last:0{width}}]{suffix}")
    return ",".join(terms)


def _consecutive_runs(numbers: list[int]) -> list[tuple[int, int]]:
    """The first and the last number of each run."""
    runs: list[tuple[int, int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1] = (runs[-1][0], number)
        else:
            runs.append((number, number))
    return runs
