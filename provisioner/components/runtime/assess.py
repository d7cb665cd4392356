"""The runtime that the kubelet uses has an `nvidia` handler, on disk and while running."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components import advice
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.runtime import (
    containerd,
    containerd_handler,
    foreign,
    handlers,
    other_handlers,
)
from provisioner.components.runtime.facts import Runtime
from provisioner.components.runtime.selection import (
    BUNDLED,
    ENDPOINTS,
    runtime_in_use,
    runtime_of_kubelet,
)
from provisioner.model.finding import Finding, Impact, Refusal, Trait


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    named, used = node.runtime.kind, runtime_of_kubelet(facts)
    root, wanted = facts.runtime.kubelet_root, node.kubelet_root
    if root and root != wanted and (node.cluster or node.runtime.kubelet_root):
        summary = f"the kubelet's root is {root}, not {wanted}: set runtime.kubelet_root"
        yield Finding("runtime.kubelet_root", summary, root, wanted)
    if named == "none":
        return
    if used and named not in ("auto", used):
        summary = f"the inventory says {named}, but the kubelet uses {used}: correct runtime.kind"
        raise Refusal("runtime.conflict", summary, used, named)
    kind = runtime_in_use(node, facts)
    runtime, other = facts.runtime.running.get(kind or ""), facts.runtime.other
    is_known_but_stopped = kind in (*ENDPOINTS.values(), *BUNDLED) and not runtime
    if other and (other.live or not is_known_but_stopped):
        yield from foreign.assess(node, other)
        return
    if not runtime:
        if node.toolkit.owner == "host":
            yield _not_running(node, facts, kind)
        return
    repairs = []
    if node.toolkit.owner == "host":
        assess_handler = (
            containerd_handler.assess if kind in ("containerd", "k0s") else other_handlers.assess
        )
        repairs = list(assess_handler(node, facts, runtime))
    yield from _default_handler(runtime, repairs)
    if runtime.unit in facts.runtime.left_out_of_boot:
        summary = (
            f"{runtime.unit} is disabled, so no container would start after a reboot: "
            f"run `systemctl enable {runtime.unit}`"
        )
        yield Finding("runtime.next_boot", summary, "disabled", "enabled")
    for finding in repairs:
        if finding.severity == "error":
            yield replace(finding, impact=_impact(finding, runtime, facts))
        else:
            yield finding


def _impact(finding: Finding, runtime: Runtime, facts: Facts) -> Impact:
    """Whatever is wrong in its files, GPU containers start while the daemon has the handler."""
    if finding.has(Trait.BEYOND_HANDLER):
        return finding.impact
    binary = handlers.binary_of(runtime.live.options.get("nvidia", {})) if runtime.live else ""
    shim = handlers.shim_of(containerd.configured(runtime).options.get("nvidia", {}))
    if shim in runtime.absent or not handlers.is_nvidias(binary, facts.runtime.absent_binaries):
        return Impact.DOWN
    return min(finding.impact, Impact.AT_RISK)


def _default_handler(runtime: Runtime, repairs: list[Finding]) -> Iterator[Finding]:
    """No pod starts without the default handler's program, whoever owns the toolkit."""
    on_disk = runtime.configured or containerd.configured(runtime)
    for view in filter(None, [on_disk, runtime.live]):
        program = handlers.absent_default_program(view, runtime.absent)
        if not program:
            continue
        finding = handlers.default_missing(runtime.kind, view.default, program)
        # The usual binary comes back with the toolkit's package, and not with a restart.
        is_wrapper = "nvidia-container-runtime" in program and program != handlers.BINARY
        for repair in repairs:
            if repair.fix and is_wrapper:
                finding = replace(finding, fix=repair.fix, disruption=repair.disruption)
        yield finding
        return


def _not_running(node: Node, facts: Facts, kind: str | None) -> Finding:
    if node.runtime.kind != "auto":
        summary = f"{kind} is not running: install and start it, then apply again"
        summary = advice.with_journal(summary, "Its unit", facts.runtime.units.get(kind or ""))
        return Finding("runtime.absent", summary, "not running", kind or "", waits=True)
    if kind and "/" in kind:
        summary = f"the kubelet's runtime at {kind} is unknown: give it an nvidia handler by hand"
        return Finding("runtime.unsupported", summary, kind, "a known runtime", "warning")
    units = facts.runtime.units.items()
    stopped = [name for name, unit in units if unit.state == "enabled" and not unit.active]
    name = kind or next(iter(stopped), None)
    if name:
        summary = f"{name} should be running, but is not"
        for unit_name, unit in units:
            if unit_name.startswith(name):
                summary = advice.with_journal(summary, f"{unit_name}.service", unit)
        return Finding("runtime.stopped", summary, "not running", "running")
    summary = "no container runtime is running; apply again once there is one"
    return Finding("runtime.none", summary, "none", "a runtime", "warning")
