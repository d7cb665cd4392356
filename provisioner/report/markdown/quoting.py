"""Text from a node or a user is shown only as code.

Escaping would not do. GitHub looks for @mentions, #123 references, links and :emoji: after it has
rendered the Markdown, everywhere but in code.
"""

import re
from collections.abc import Collection, Iterable

from provisioner.inventory.names import compress
from provisioner.report.text import shortened

MAX_LINE_CHARACTERS = 500


def code(text: str) -> str:
    """One line of inline code."""
    return _span(_inert(" ".join(text.split())) or " ")


def block(lines: Iterable[str]) -> str:
    return "\n".join(["```text", *map(_inert, lines), "```"])


def names(nodes: Collection[str], width: int) -> str:
    """As a pattern for --limit. Past `width` characters, the rest are only counted."""
    pattern = compress(nodes)
    if len(pattern) <= width:
        return _span(pattern)
    ordered = sorted(nodes)
    # Ranges make the length uneven in the number of names, so this need not be the most that fit.
    count = len(ordered) * width // len(pattern)
    while count > 1 and len(compress(ordered[:count])) > width:
        count = count * 3 // 4
    count = max(count, 1)
    first = _span(compress(ordered[:count]))
    return first if count == len(ordered) else f"{first} and {len(ordered) - count} more"


def _span(line: str) -> str:
    return f"`` {line} ``" if "`" in line else f"`{line}`"


def _inert(line: str) -> str:
    """With escapes for all that is invisible, and for backticks that could end the code."""
    visible = "".join(
        each if each.isprintable() else each.encode("unicode_escape").decode() for each in line
    )
    closed = re.sub(r"``+", lambda found: r"\x60" * len(found[0]), visible)
    return shortened(closed, MAX_LINE_CHARACTERS)
