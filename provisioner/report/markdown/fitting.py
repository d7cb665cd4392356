"""Fits a summary into one comment, and says what had to be left out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from provisioner.report.text import counted

# GitHub takes 65,536 characters. The rest is for the words that a pipeline adds.
MAX_BYTES = 60_000
# The characters of one list of nodes: the first if everything then fits, and else the second.
_NAMES_WIDTHS = (4000, 300)
_ADVICE = "See the report without `--markdown`, or `--json`."
_NOTICE_BYTES = 150  # kept free in a section that is cut


@dataclass(frozen=True)
class Entry:
    """Markdown that is shown whole or not at all."""

    text: str
    nodes: Collection[str] = ()  # that it is about


@dataclass(frozen=True)
class Section:
    title: str
    entries: Sequence[Entry]  # the most important first
    separator: str = "\n"  # that of a list's items

    def whole(self) -> str:
        return self._with(self.entries)

    def within(self, room: int) -> str:
        if _size(self.whole()) <= room:
            return self.whole()
        room -= _size(self._with([])) + _NOTICE_BYTES
        shown: list[Entry] = []
        left_out: list[Entry] = []
        for entry in self.entries:
            size = _size(entry.text + self.separator)
            if size <= room and not left_out:
                shown.append(entry)
                room -= size
            else:
                left_out.append(entry)
        notice = f"**Left out for lack of room:** {len(left_out)} more"
        if nodes := {name for entry in left_out for name in entry.nodes}:
            notice += f", about {counted(len(nodes), 'node')}"
        return f"{self._with(shown)}{notice}. {_ADVICE}\n\n"

    def _with(self, entries: Sequence[Entry]) -> str:
        return f"### {self.title}\n\n{self.separator.join(each.text for each in entries)}\n\n"


# Makes the opening, which is never cut, and the sections. It is given the width of lists of nodes.
Draft = Callable[[int], tuple[str, Sequence[Section]]]


def fitted(draft: Draft) -> str:
    for width in _NAMES_WIDTHS:
        opening, drafted = draft(width)
        sections = [section for section in drafted if section.entries]
        text = opening + "".join(section.whole() for section in sections)
        if _size(text) <= MAX_BYTES:
            return text.rstrip("\n")
    return (opening + _sharing(sections, MAX_BYTES - _size(opening))).rstrip("\n")


def _sharing(sections: Sequence[Section], room: int) -> str:
    """Each has an equal share, and what the short ones leave goes to the longer."""
    texts: dict[str, str] = {}
    for section in sorted(sections, key=lambda each: _size(each.whole())):
        texts[section.title] = section.within(room // (len(sections) - len(texts)))
        room -= _size(texts[section.title])
    return "".join(texts[section.title] for section in sections)


def _size(text: str) -> int:
    return len(text.encode())
