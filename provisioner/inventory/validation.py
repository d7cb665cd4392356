"""Validates the parts of one of an inventory's files, and collects all of their problems."""

from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ValidationError

from provisioner.inventory import messages
from provisioner.inventory.errors import InventoryError, Location, Problem, dotted
from provisioner.inventory.files import File
from provisioner.inventory.yaml_tree import line_of
from provisioner.model.section import Section

# Each error costs a search for what was meant, so a file full of them would take minutes.
MAX_PROBLEMS = 100
_Section = TypeVar("_Section", bound=Section)


class Validated(NamedTuple, Generic[_Section]):
    section: _Section  # without its bad settings, so that the rules can still judge the rest
    rejected: frozenset[str]  # the names of those bad settings


class Validator:
    def __init__(self, file: File, problems: list[Problem]) -> None:
        """`problems` is shared by all files of the inventory."""
        self.file = file
        self.root: dict[str, Any] = file.root
        self.problems = problems
        self._context = {"folder": file.folder}

    def problem_at(self, location: Location, message: str) -> Problem:
        return Problem(line_of(self.root, location), dotted(location), message, str(self.file.path))

    def complain(self, location: Location, message: str) -> None:
        problem = self.problem_at(location, message)
        if problem in self.problems:
            return
        if len(self.problems) >= MAX_PROBLEMS:
            last = replace(problem, path="", message=f"reading stopped after {MAX_PROBLEMS} errors")
            raise InventoryError(*self.problems, last)
        self.problems.append(problem)

    def validate(self, model: type[_Section], body: Any, location: Location) -> Validated[_Section]:
        if body is None:
            body = {}
        try:
            return Validated(model.model_validate(body, context=self._context), frozenset())
        except ValidationError as failure:
            errors = failure.errors()
        rejected = set()
        for error in errors:
            # pydantic adds "[key]" to the location of a mapping's key, to tell it from the value.
            place = tuple(part for part in error["loc"] if part != "[key]")
            self.complain((*location, *place), messages.explain(error, model))
            body, removed = _without_setting(body, error["loc"], model)
            rejected.add(dotted(removed))
        return Validated(model.model_validate(body, context=self._context), frozenset(rejected))


def _without_setting(
    body: Any, location: Location, model: type[Section]
) -> tuple[dict[str, Any], Location]:
    """A copy of a section without the setting that `location` leads into, and that setting."""
    if not location or not isinstance(body, dict):
        return {}, ()
    name = str(location[0])
    rest = {key: value for key, value in body.items() if key != name}
    field = model.model_fields.get(name)
    if len(location) > 1 and name in body and field and isinstance(field.default, Section):
        rest[name], removed = _without_setting(body[name], location[1:], type(field.default))
        return rest, (name, *removed)
    return rest, (name,)
