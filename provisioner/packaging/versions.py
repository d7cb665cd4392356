"""Driver, kernel and package versions."""

import re
from functools import lru_cache
from typing import Any


# A fleet has few versions, and each node is asked about them many times.
@lru_cache(1024)
def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


def branch(version: str) -> int:
    return numbers(version)[0]


def satisfies(version: str, wanted: str) -> bool:
    """Whether a full version is the wanted one, or belongs to the wanted branch."""
    if "." in wanted:
        return numbers(version) == numbers(wanted)
    return numbers(version)[:1] == numbers(wanted)


def upstream(package_version: str) -> str:
    """`580.178.04` for `3:580.178.04-0ubuntu0.24.04.1`."""
    return package_version.split(":")[-1].rsplit("-", 1)[0]


@lru_cache(1024)
def kernel_order(release: str) -> tuple[tuple[int, ...], ...]:
    """A sort key for kernel releases. Rocky's respin `.el8_6.0.1` comes after `.el8_6`."""
    build, _, distribution = without_machine(release).replace(".amzn", ".el").partition(".el")
    return numbers(build), numbers(distribution)


def without_machine(release: str) -> str:
    """`5.14.0-570.17.1.el9_6` for `5.14.0-570.17.1.el9_6.x86_64`."""
    return re.sub(r"\.(x86_64|aarch64)(\+64k)?$", "", release)


def deb_order(version: str) -> Any:
    """A sort key that orders the versions of packages as dpkg does."""
    from debian.debian_support import Version  # slow, and not needed for a converged node

    # apt lists a version with characters that dpkg's policy forbids, and Version refuses it.
    return Version(re.sub(r"[^A-Za-z0-9.+:~-]", ".", version))


def rpm_order(version: str) -> Any:
    """A sort key that orders the versions of packages as rpm does, which is not as dpkg does.

    For rpm, `1.1.el9` is later than `1.el9`, and `el9_6` is the same as `el9.6`.
    """
    epoch, _, rest = version.rpartition(":")
    own_version, _, release = rest.partition("-")
    return int(epoch or 0), _rpm_segments(own_version), _rpm_segments(release)


def _rpm_segments(text: str) -> list[tuple[int, int | str]]:
    """Each run of letters or digits, after the rank of its kind. Separators do not count."""
    tilde, end, caret, letters, digits = range(5)
    segments: list[tuple[int, int | str]] = []
    for segment in re.findall(r"[~^]|[A-Za-z]+|[0-9]+", text):
        if segment.isdigit():
            segments.append((digits, int(segment)))
        elif segment.isalpha():
            segments.append((letters, segment))
        else:
            segments.append((tilde if segment == "~" else caret, ""))
    return [*segments, (end, "")]


# By the package manager.
PACKAGE_ORDER = {"apt": deb_order, "dnf": rpm_order}
