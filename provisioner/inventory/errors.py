"""What is wrong with an inventory."""

from dataclasses import dataclass

Location = tuple[str | int, ...]


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    path: str
    message: str


class InventoryError(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("; ".join(problem.message for problem in problems))
        self.problems = sorted(set(problems))


def dotted(location: Location) -> str:
    return "".join(f"[{x}]" if isinstance(x, int) else f".{x}" for x in location).removeprefix(".")
