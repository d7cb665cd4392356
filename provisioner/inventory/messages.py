"""Turn pydantic's errors into advice. A rejected value is never repeated: it may be a secret."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from provisioner.inventory.errors import Location
from provisioner.model.scalars import Vaulted

_BY_TYPE = {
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


def unknown(location: Location, known: Iterable[str]) -> str:
    return "is not a setting here" + suggestion(str(location[-1]), known)


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    if close := get_close_matches(word.lower(), names, n=1):
        return f": did you mean {close[0]}?"
    return f": choose from {', '.join(names[:20])}" if names else ""


def _inside(kind: Any, name: str | int) -> Any:
    """The type of a section's setting, of a mapping's values or of a list's items."""
    if get_origin(kind) is Annotated:
        return _inside(get_args(kind)[0], name)
    if origin := get_origin(kind):
        return get_args(kind)[origin is dict]
    return kind.model_fields[name].annotation


def explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    location, kind, context = error["loc"], error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        section: Any = model
        for name in location[:-1]:
            section = _inside(section, name)
        return unknown(location, [f.alias or name for name, f in section.model_fields.items()])
    if kind == "missing":
        return "is required"
    if isinstance(error["input"], Vaulted):
        return "YAML tags are not supported, apart from !vault for a secret"
    if error["input"] is None:
        return "has no value: give one, or remove the line"
    if kind == "literal_error":
        return "must be " + str(context["expected"]).replace("'", "")
    if kind == "value_error":
        return str(context["error"])
    return _BY_TYPE.get(kind) or error["msg"].replace("Input should", "must")
