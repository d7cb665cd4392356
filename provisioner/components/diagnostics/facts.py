"""Whether the node can run DCGM's diagnostics, and their last result."""

from dataclasses import dataclass

from provisioner.components.diagnostics.actions.record import VERSION
from provisioner.components.diagnostics.actions.verdict import FAILED
from provisioner.model.reply import FactsError, Raw


@dataclass(frozen=True)
class Diagnosis:
    level: int
    when: str
    has_failed: bool
    lines: tuple[str, ...]  # the failures. For a pass, what DCGM complained of or skipped.
    gpus: tuple[str, ...]  # those that have failed


@dataclass(frozen=True)
class DiagnosticsFacts:
    has_dcgmi: bool
    last: Diagnosis | None


def parse_diagnostics(raw: Raw) -> DiagnosticsFacts | None:
    if "diagnostics" not in raw:
        return None
    section = raw["diagnostics"]
    last = _diagnosis(section["last"]) if section["last"] else None
    return DiagnosticsFacts(section["has_dcgmi"], last)


def _diagnosis(stored: Raw) -> Diagnosis:
    if stored["version"] > VERSION:
        raise FactsError("the journal's diagnostics are from a newer release: upgrade provisioner")
    return Diagnosis(
        level=stored["level"],
        when=stored["when"],
        has_failed=stored["outcome"] == FAILED,
        lines=tuple(stored["lines"]),
        gpus=tuple(stored["gpus"]),
    )
