"""The files of an inventory, laid over each other. A later one wins."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import TypeVar

from provisioner.inventory.errors import Location, Problem
from provisioner.inventory.files import problems_of, read_all
from provisioner.inventory.layers import stacked
from provisioner.inventory.validation import Validator
from provisioner.inventory.yaml_tree import written_depth
from provisioner.model.section import Section

_Section = TypeVar("_Section", bound=Section)
_SAYS_NOTHING = "has no settings, and changes nothing: if that is meant, write `version: 1` in it"


class Stack:
    """Each file is validated by itself, so its values keep its lines and its folder."""

    def __init__(self, paths: Sequence[Path]) -> None:
        files = read_all(paths)
        self.is_one_file = len(paths) == 1 and files[0].path == paths[0]
        self.problems = problems_of(files)
        self.validators = [
            Validator(file, self.problems) for file in files if not file.says_nothing
        ]
        # A failed export leaves such a file, and what it should have said is then missing.
        self.warnings = [
            Problem(1, "", _SAYS_NOTHING, str(file.path)) for file in files if file.says_nothing
        ]

    def has(self, heading: str) -> bool:
        return any(heading in validator.root for validator in self.validators)

    def top_level(self, model: type[_Section], heading: str) -> _Section:
        sections = [
            validator.validate(model, validator.root.get(heading), (heading,)).section
            for validator in self.validators
        ]
        return reduce(stacked, sections)

    def validator_for(self, location: Location) -> Validator:
        """Return the validator of the last file which has the most of the location."""
        return max(reversed(self.validators), key=lambda each: written_depth(each.root, location))

    def problem_at(self, location: Location, message: str) -> Problem:
        return self.validator_for(location).problem_at(location, message)

    def complain(self, location: Location, message: str) -> None:
        self.validator_for(location).complain(location, message)
