"""Driver, kernel and package versions."""

import re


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


def kernel_order(release: str) -> tuple[tuple[int, ...], ...]:
    """A sort key for kernel releases. Rocky's respin `.el8_6.0.1` comes after `.el8_6`."""
    build, _, distribution = without_machine(release).partition(".el")
    return numbers(build), numbers(distribution)


def without_machine(release: str) -> str:
    """`5.14.0-570.17.1.el9_6` for `5.14.0-570.17.1.el9_6.x86_64`."""
    return re.sub(r"\.(x86_64|aarch64)(\+64k)?$", "", release)


def package_order(version: str) -> tuple[object, ...]:
    """A sort key that follows dpkg: `~` sorts before the end, and letters before the rest."""

    def runs(text: str) -> list[tuple[list[int], int]]:
        return [
            (
                [-1 if c == "~" else ord(c) + 256 * (not c.isalpha()) for c in word] + [0],
                int(n or 0),
            )
            for word, n in re.findall(r"(\D*)(\d*)", text)
        ]

    epoch, _, rest = version.rpartition(":")
    revision = rest.rpartition("-")[2] if "-" in rest else "0"
    return int(epoch or 0), runs(upstream(rest)), runs(revision)
