"""Read dnf's configuration files, on the node and on the controller."""

import configparser
import re
from contextlib import suppress
from typing import Dict

# No repository's id has a space, so these two clash with none.
_BEFORE_ANY_SECTION = "before any section"
_NO_DEFAULTS = "no defaults"


def sections(text: str) -> Dict[str, Dict[str, str]]:
    """The options of each section.

    As in dnf, a repeated section is merged, the last of a repeated option counts, an indented line
    continues a value, and neither `%` nor `[DEFAULT]` is special. The files are other people's, so
    a line that cannot be read is skipped.
    """
    parser = configparser.ConfigParser(
        delimiters=("=",),
        strict=False,
        empty_lines_in_values=False,
        default_section=_NO_DEFAULTS,
        interpolation=None,
    )
    parser.optionxform = str  # type: ignore[assignment,method-assign]  # names keep their case
    # dnf skips a byte order mark, and takes an indented header for a header.
    text = re.sub(r"(?m)^[ \t]+(?=\[)", "", text.lstrip("\ufeff"))
    # The parser raises this only at the end, with all the other lines read.
    with suppress(configparser.ParsingError):
        parser.read_string(f"[{_BEFORE_ANY_SECTION}]\n{text}")
    return {name: dict(parser.items(name)) for name in parser.sections()[1:]}


def first_word(value: str) -> str:
    """An option such as baseurl may list several values."""
    words = value.split()
    return words[0] if words else ""


def is_enabled(options: Dict[str, str]) -> bool:
    return first_word(options.get("enabled", "1")).lower() in ("1", "true", "yes", "on")
