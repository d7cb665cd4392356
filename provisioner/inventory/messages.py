"""Turn pydantic's errors into advice. A rejected value is never repeated: it may be a secret."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from provisioner.components.node import Settings
from provisioner.model.scalars import Vaulted

# Text from a web page can have a non-breaking space after a key, which YAML takes for a letter.
PASTED_KEY = r"[\w.-]+:\xa0"
REPLACE_THE_SPACE = "replace the non-breaking space with a plain one"
_BY_ERROR_TYPE = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "int_parsing": "must be a whole number",
    "int_type": "must be a whole number",
    "string_type": "must be one value, not a list or a mapping",
    "tuple_type": "must be a list, such as [a, b]",
    "too_short": "must not be empty",
    "dict_type": "must be a mapping",
    "model_type": "must be a mapping of settings",
}


def needs_import(kind: str) -> str:
    return f"looks like {kind}: convert it with `provisioner import FILE --group NAME -i NEW`"


def unknown_setting(name: str, known: Iterable[str]) -> str:
    return "is not a setting here" + suggestion(name, known)


def unknown_heading(name: str, known: Iterable[str]) -> str:
    """For a key at the top level of a file."""
    if name in Settings.model_fields:
        return "is a node setting: move it under defaults"
    return unknown_setting(name, known)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the closest known one, or else the choices."""
    names = sorted(known)
    if not names:
        return ""
    if close := get_close_matches(word.lower(), names, n=1):
        return f": did you mean {close[0]}?"
    return f": choose from {', '.join(names[:20])}"


def _type_inside(outer: Any, name: str | int) -> Any:
    """The type of a section's setting, of a mapping's values or of a list's items."""
    origin = get_origin(outer)
    if origin is None:
        return outer.model_fields[name].annotation
    if origin is Annotated:
        return _type_inside(get_args(outer)[0], name)
    if origin is dict:
        return get_args(outer)[1]
    return get_args(outer)[0]


def explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    """What to tell the user about one of the errors from validating `model`."""
    kind = error["type"]
    context = error.get("ctx", {})
    if kind == "extra_forbidden":
        *parents, unknown = error["loc"]
        section: Any = model
        for parent in parents:
            section = _type_inside(section, parent)
        if isinstance(section, UnionType):  # a section that may be absent, such as `slurm`
            section = get_args(section)[0]
        known = [field.alias or name for name, field in section.model_fields.items()]
        return unknown_setting(str(unknown), known)
    if kind == "missing":
        return "is required"
    if isinstance(error["input"], Vaulted):
        return "YAML tags are not supported, apart from !vault for a secret"
    if error["input"] is None:
        return "has no value: give one, or remove the line"
    if isinstance(error["input"], str) and re.match(PASTED_KEY, error["input"]):
        return f"cannot be read: {REPLACE_THE_SPACE}"
    if kind == "literal_error":
        return "must be " + str(context["expected"]).replace("'", "")
    if kind == "value_error":
        return str(context["error"])
    return _BY_ERROR_TYPE.get(kind) or error["msg"].replace("Input should", "must")
