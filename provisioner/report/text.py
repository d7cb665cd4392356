"""Text from a node or an inventory must stay text on a terminal."""

import re


def printable(text: str) -> str:
    """Control characters, other than line breaks and tabs, written out."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]",
        lambda found: found[0].encode("unicode_escape").decode(),
        text,
    )
