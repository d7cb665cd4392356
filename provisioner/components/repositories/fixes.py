"""What the repositories role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.model.fix import Fix, file_diff


@dataclass(frozen=True)
class WriteRepositories(Fix):
    role = "repositories"
    step = "write_repositories"
    prerequisite = True
    sources: tuple[dict[str, str], ...]

    def merged(self, other: Self) -> Self:
        by_name = {source["name"]: source for source in (*self.sources, *other.sources)}
        return type(self)(tuple(by_name[name] for name in sorted(by_name)))

    def secrets_needed(self) -> tuple[str, ...]:
        return ("network",)

    def summary(self) -> str:
        return "set up repositories: " + ", ".join(source["name"] for source in self.sources)

    def diff(self) -> list[str]:
        return [
            line
            for source in self.sources
            for line in (
                file_diff(source["path"], source["text"].splitlines())
                if source["text"]
                else [f"- {source['path']}"]
            )
        ]
