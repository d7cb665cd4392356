"""Read YAML into mappings that know their lines. Every scalar stays the text that was typed."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from provisioner.inventory.errors import InventoryError, Location, Problem, dotted
from provisioner.model.scalars import Plain, Vaulted

MAX_BYTES = 16 << 20
MAX_DEPTH = 32
MAX_EXPANDED = 5_000_000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = [
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")
]
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the non-breaking space with a plain one",
    "```": "remove the Markdown fence",
}
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (b"", "utf-8-sig"),
)


class Mapping(dict[str, Any]):
    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}


def foreign(kind: str) -> str:
    return f"looks like {kind}: convert it with `provisioner import FILE --group NAME -i NEW`"


def line_of(root: object, location: Location) -> int:
    """The line of a setting, or of its nearest parent that is in the file."""
    line = 1
    for part in location:
        if isinstance(root, Mapping) and isinstance(part, str) and part in root.lines:
            line, root = root.lines[part], root.get(part)
        elif isinstance(root, list) and isinstance(part, int) and part < len(root):
            root = root[part]
    return line


def read(path: Path) -> tuple[Any, list[Problem]]:
    """The document, and the problems that did not stop it from being read."""
    text = _text(path)
    if re.search(r"(?m)^\[[\w:.-]+\]\s*$|^\S+ +ansible_\w+=", text):
        raise InventoryError(Problem(0, "", foreign("an Ansible inventory")))
    if text.lstrip().startswith("{"):
        # JSON may be indented with tabs, and has none inside its strings.
        text = text.replace("\t", " ")
    builder = _Builder(yaml.parse(text, Loader=_LOADER))
    try:
        return builder.document(), builder.problems
    except yaml.MarkedYAMLError as error:
        # The parser's own message quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        message = f"not valid YAML: {error.problem}"
        if error.context_mark and error.context:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        nearby = "".join(text.split("\n")[max(line - 2, 0) : line])
        message += "".join(f"; {hint}" for mark, hint in _HINTS.items() if mark in nearby)
        raise InventoryError(*builder.problems, Problem(line, "", message)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        message = f"the control character U+{error.character:04X} is not allowed: save as UTF-8"
        raise InventoryError(Problem(line, "", message)) from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as handle:
            data = handle.read(MAX_BYTES + 1)
    except OSError as error:
        raise InventoryError(Problem(0, "", f"cannot be read: {error.strerror}")) from None
    if len(data) > MAX_BYTES:
        raise InventoryError(Problem(0, "", f"is larger than {MAX_BYTES >> 20} MiB"))
    try:
        return data.decode(next(name for mark, name in _ENCODINGS if data.startswith(mark)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InventoryError(Problem(line, "", "is not UTF-8 text: save it as UTF-8")) from None


class _Builder:
    """An alias shares its anchor's value, so no document grows by expansion."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, Any] = {}
        self.problems: list[Problem] = []
        self.sizes: dict[str, int] = {}
        self.count = 0  # of values, as if every alias were written out

    def document(self) -> Any:
        value = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                content = self.value(next(self.events), ())
                if value is not None and content is not None:
                    self.complain(event, (), "a second YAML document starts here: remove the `---`")
                value = content if value is None else value
        return value

    def complain(self, event: Any, location: Location, message: str) -> None:
        self.problems.append(Problem(event.start_mark.line + 1, dotted(location), message))

    def value(self, event: Any, location: Location) -> Any:
        first = self.count
        self.count += 1
        if isinstance(event, yaml.AliasEvent):
            self.count += self.sizes.get(event.anchor or "", 0)
            if self.count > MAX_EXPANDED:
                self.complain(event, (), f"aliases expand to more than {MAX_EXPANDED} values")
                raise InventoryError(*self.problems)
            if event.anchor not in self.anchors:
                self.complain(event, location, "this alias has no finished anchor before it")
            return self.anchors.get(event.anchor or "")
        if len(location) > MAX_DEPTH:
            self.complain(event, (), f"nested more than {MAX_DEPTH} levels deep")
            raise InventoryError(*self.problems)
        if event.tag == "!vault" and isinstance(event, yaml.ScalarEvent):
            return self.keep(event, Vaulted(event.value), first)
        if event.tag and event.tag not in _PLAIN_TAGS:
            self.complain(event, location, "YAML tags are not supported: quote text that has a `!`")
        result: Any
        if isinstance(event, yaml.ScalarEvent):
            result = Plain(event.value) if event.implicit[0] else event.value
            result = None if event.implicit[0] and event.value in _NULLS else result
        elif isinstance(event, yaml.SequenceStartEvent):
            result = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                result.append(self.value(item, (*location, len(result))))
        else:
            result = self.mapping(location)
        return self.keep(event, result, first)

    def keep(self, event: Any, result: Any, first: int) -> Any:
        if event.anchor:
            self.anchors[event.anchor] = result
            self.sizes[event.anchor] = self.count - first
        return result

    def mapping(self, location: Location) -> Mapping:
        result, bases = Mapping(), []
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key = self.value(event, (*location, "?"))
            value = self.value(next(self.events), (*location, key if isinstance(key, str) else "?"))
            if not isinstance(key, str):
                self.complain(event, location, "a key must be text: quote a value that has `{{`")
            elif key == "<<":
                bases += [(event, base) for base in (value if isinstance(value, list) else [value])]
            elif key in result:
                message = f"is given twice, first on line {result.lines[key]}: keep one"
                self.complain(event, (*location, key), message)
            else:
                key = str(key)
                result[key], result.lines[key] = value, event.start_mark.line + 1
        for event, base in bases:
            if not isinstance(base, Mapping):
                self.complain(event, location, "`<<` merges mappings only")
                continue
            # In the file's order, so that the inventory's digest is the same in every run.
            for key in [name for name in base if name not in result]:
                result[key], result.lines[key] = base[key], base.lines[key]
        return result
