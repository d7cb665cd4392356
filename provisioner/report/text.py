"""Text from a node or an inventory must stay text, and must not flood an output."""

import re
from typing import Any

# docs/commands.md states these.
MAX_LINES = 40
MAX_CHARACTERS = 4000
_CUT = " [... cut ...] "


def printable(text: str) -> str:
    """The text with its control characters escaped, apart from line breaks and tabs."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
        lambda found: found[0].encode("unicode_escape").decode(),
        text,
    )


def bounded(text: str) -> str:
    """Printable, and within the limits.

    It is the middle that is cut, because a summary comes first and a log ends with the cause.
    """
    lines = printable(text).split("\n")
    if len(lines) > MAX_LINES:
        half = (MAX_LINES - 1) // 2
        lines[half:-half] = [_CUT.strip()]
    return shortened("\n".join(lines), MAX_CHARACTERS)


def shortened(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    half = (size - len(_CUT)) // 2
    return text[:half] + _CUT + text[-half:]


def bounded_document(value: Any) -> Any:
    """A copy of a JSON value in which every string is bounded."""
    if isinstance(value, str):
        return bounded(value)
    if isinstance(value, dict):
        return {bounded(key): bounded_document(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [bounded_document(item) for item in value]
    return value


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def duration(seconds: float) -> str:
    """To the minute, and never less than one."""
    hours, minutes = divmod(max(round(seconds / 60), 1), 60)
    if not hours:
        return f"{minutes} min"
    return f"{hours} h {minutes} min" if minutes else f"{hours} h"
