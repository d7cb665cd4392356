"""The kernel's settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from provisioner.components.boot.probe.command_line import name_of
from provisioner.components.kernel import known_arguments as boot
from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered


def _argument(word: str) -> str:
    if (name := name_of(word)) in boot.RESERVED:
        raise ValueError(f"must not set {name}, which decides what the node boots")
    return word


Argument = Annotated[
    str,
    values.matching(
        r"\w[\w.-]*(=[\w.,:=/+@-]*)?",
        "one kernel argument, with no space, quote or shell character",
    ),
    AfterValidator(_argument),
]


class Kernel(Section):
    upgrade: Annotated[Literal["if-needed", "never", "full"], Lowered] = "if-needed"
    args: tuple[Argument, ...] = ()
    iommu: bool | None = None
