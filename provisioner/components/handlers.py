"""What is true of the nvidia handler in any runtime."""

from collections.abc import Iterator, Mapping
from typing import Any

from provisioner.components.finding import Finding
from provisioner.components.fixes import Setting
from provisioner.inventory.model import Node

BINARY = "/usr/bin/nvidia-container-runtime"


def is_nvidias(binary: str, absent: frozenset[str]) -> bool:
    """The usual path counts even while it is absent, since the toolkit is about to bring it."""
    is_named_so = binary.rsplit("/", 1)[-1].startswith("nvidia-container-runtime")
    return binary == BINARY or (is_named_so and binary not in absent)


def wanted_default(node: Node, default: str, usual: str) -> str:
    if node.runtime.default is False and default == "nvidia":
        return usual
    return "nvidia" if node.runtime.default else default


def default_warning(node: Node, default: str, usual: str) -> Iterator[Finding]:
    if default == "nvidia" and node.runtime.default is None:
        summary = "nvidia is the default runtime: set runtime.default to keep that, or to undo it"
        yield Finding("runtime.nvidia_is_default", summary, "nvidia", usual, "warning")


def settings(prefix: tuple[str, ...], table: Mapping[str, Any]) -> Iterator[Setting]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from settings((*prefix, key), value)
        else:
            yield Setting((*prefix, key), value)
