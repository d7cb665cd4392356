"""The kernel's settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from provisioner.components.boot.probe.command_line import name_of
from provisioner.components.kernel.known_arguments import RESERVED
from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered


def _not_reserved(word: str) -> str:
    name = name_of(word)
    if name in RESERVED:
        raise ValueError(f"must not set {name}, which decides what the node boots")
    return word


Argument = Annotated[
    str,
    values.matching(
        r"\w[\w.-]*(=[\w.,:=/+@-]*)?",
        "one kernel argument, with no space, quote or shell character",
    ),
    AfterValidator(_not_reserved),
]


class Kernel(Section):
    """The Linux kernel and its command line."""

    upgrade: Annotated[Literal["if-needed", "never", "full"], Lowered] = Field(
        default="if-needed",
        description=(
            "When the kernel may be upgraded. `if-needed` moves to a newer kernel only to get a "
            "driver module for it. `full` upgrades the whole system along with a new driver "
            "version."
        ),
    )
    args: tuple[Argument, ...] = Field(
        default=(),
        description=(
            "Arguments to add to the kernel's command line. An argument that is taken off this "
            "list is removed from the node, if provisioner added it. See "
            "docs/components.md#kernel-arguments."
        ),
    )
    iommu: bool | None = Field(
        default=None,
        description=(
            "`true` requires the node to have IOMMU groups. `false` removes the kernel arguments "
            "that provisioner added for them. If it is not set, the IOMMU is left alone."
        ),
    )
