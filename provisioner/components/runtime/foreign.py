"""A kubelet's runtime that the tool cannot configure, such as MicroK8s's, is still judged."""

from collections.abc import Iterator

from provisioner.components.node import Node
from provisioner.components.runtime import handlers
from provisioner.components.runtime.facts import OtherRuntime
from provisioner.model.finding import Finding

_MICROK8S = "/var/snap/microk8s/"
_MICROK8S_TEMPLATE = "/var/snap/microk8s/current/args/containerd-template.toml"


def assess(node: Node, other: OtherRuntime) -> Iterator[Finding]:
    if other.address.startswith(_MICROK8S):
        name, place = "MicroK8s's own containerd", _MICROK8S_TEMPLATE
    else:
        name, place = f"the runtime at {other.address}", "its configuration"
    if other.live:
        program = handlers.absent_default_program(other.live, other.absent)
        if program:
            yield handlers.default_missing(name, other.live.default, program)
    if node.toolkit.owner != "host":
        return

    if not other.listens:
        summary = f"the kubelet uses {name}, and nothing listens there"
        yield Finding("runtime.stopped", summary, "not running", "running")
    elif not other.live:
        summary = f"the kubelet uses {name}, which does not tell its handlers: check them by hand"
        yield Finding("runtime.unsupported", summary, other.address, "a known runtime", "warning")
    elif not any(_is_working(options, other) for options in other.live.options.values()):
        summary = (
            f"the kubelet uses {name}, which has no working handler for the toolkit, so GPU pods "
            f"cannot start: give it one with BinaryName {handlers.BINARY} in {place}, and "
            "restart it"
        )
        yield Finding("runtime.foreign", summary, ", ".join(sorted(other.live.options)), "nvidia")


def _is_working(options: handlers.Options, other: OtherRuntime) -> bool:
    binary = handlers.binary_of(options)
    return handlers.is_nvidias(binary, other.absent) and binary not in other.absent
