"""What is true of the nvidia handler in any runtime."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from provisioner.components.node import Node
from provisioner.components.runtime.facts import Handlers
from provisioner.model.finding import Finding
from provisioner.model.fix import Setting

BINARY = "/usr/bin/nvidia-container-runtime"
Options = Mapping[str, Any]


def is_nvidias(binary: str, absent: frozenset[str]) -> bool:
    """The usual path counts even while it is absent, since the toolkit is about to bring it."""
    is_named_so = binary.rsplit("/", 1)[-1].startswith("nvidia-container-runtime")
    return binary == BINARY or (is_named_so and binary not in absent)


def binary_of(options: Options) -> str:
    """containerd, Docker and CRI-O each have their own name for it."""
    return options.get("BinaryName") or options.get("path") or options.get("runtime_path") or ""


def absent_default_program(found: Handlers, absent: frozenset[str]) -> str | None:
    """The shim or binary of the default handler, if that does not exist."""
    options = found.options.get(found.default, {})
    shim = shim_of(options)
    binary = binary_of(options)
    if not binary and "-runc-" in shim:
        binary = "runc"
    return next((name for name in (shim, binary) if name and name in absent), None)


def default_missing(runtime: str, default: str, program: str) -> Finding:
    """Every container that names no handler is started by the default one."""
    summary = (
        f"the default handler of {runtime}, {default}, runs {program}, which does not "
        "exist: no container starts, with or without a GPU"
    )
    return Finding("runtime.default_missing", summary, program, "a program that exists")


def shim_of(handler: Options) -> str:
    """containerd starts a program that is named after the handler's type, unless given a path."""
    kind: str = handler.get("runtime_type", "")
    path: str = handler.get("runtime_path", "")
    if path or kind.startswith("/"):
        return path or kind
    found = re.fullmatch(r"io\.containerd\.([\w-]+)\.(v\d)", kind)
    return f"containerd-shim-{found[1]}-{found[2]}" if found else ""


def is_leftover(name: str, options: Options, absent: frozenset[str]) -> bool:
    """Whether a handler is the wrapper of an Operator that has gone.

    Any other default, such as Kata's, is someone's choice of isolation, and is never replaced.
    """
    binary = binary_of(options)
    return name != "nvidia" and binary in absent and "nvidia-container-runtime" in binary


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
