"""What is wrong with an inventory."""

from dataclasses import dataclass

# The keys and list indices that lead from the top of the file to a value.
Location = tuple[str | int, ...]


@dataclass(frozen=True, order=True)
class Problem:
    line: int  # 0 if it is about no one line
    path: str  # the setting, as `dotted` writes it
    message: str
    file: str = ""  # as the user spelt it; empty if it is about no one file


class InventoryError(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("; ".join(problem.message for problem in problems))
        self.problems = sorted(set(problems), key=lambda problem: (problem.file, problem))


def dotted(location: Location) -> str:
    """A location as messages show it, such as `nodes.gpu01.kernel.args[0]`."""
    parts = [f"[{part}]" if isinstance(part, int) else f".{part}" for part in location]
    return "".join(parts).removeprefix(".")
