"""A list of names that is short enough for a finding's summary."""

from collections.abc import Collection

_MOST_NAMED = 6


def first_few(names: Collection[str]) -> str:
    named = ", ".join(sorted(names)[:_MOST_NAMED])
    left_out = len(names) - _MOST_NAMED
    return f"{named} and {left_out} more" if left_out > 0 else named
