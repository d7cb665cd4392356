"""The runtime that the kubelet uses has an `nvidia` handler, on disk and while running."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components import advice
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.runtime import containerd, handlers
from provisioner.components.runtime import containerd_handler as runtime_containerd
from provisioner.components.runtime import foreign as runtime_foreign
from provisioner.components.runtime import other_handlers as runtime_others
from provisioner.components.runtime.facts import Runtime
from provisioner.components.runtime.selection import (
    BUNDLED,
    ENDPOINTS,
    runtime_in_use,
    runtime_of_kubelet,
)
from provisioner.model.finding import Finding, Impact, Refusal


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
        yield from runtime_foreign.assess(node, other)
        return
    if not runtime:
        if node.toolkit.owner == "host":
            yield _not_running(node, facts, kind)
        return
    component = runtime_containerd if kind in ("containerd", "k0s") else runtime_others
    repairs = list(component.assess(node, facts, runtime)) if node.toolkit.owner == "host" else []
    yield from _default_handler(runtime, repairs)
    if runtime.unit in facts.runtime.left_out_of_boot:
        summary = (
            f"{runtime.unit} is disabled, so no container would start after a reboot: "
            f"run `systemctl enable {runtime.unit}`"
        )
        yield Finding("runtime.next_boot", summary, "disabled", "enabled")
    for finding in repairs:
        is_error = finding.severity == "error"
        yield replace(finding, impact=_impact(finding, runtime, facts)) if is_error else finding


def _impact(finding: Finding, runtime: Runtime, facts: Facts) -> Impact:
    """Whatever is wrong in its files, GPU containers start while the daemon has the handler."""
    if finding.id == "runtime.cdi":
        return finding.impact
    binary = handlers.binary_of(runtime.live.options.get("nvidia", {})) if runtime.live else ""
    shim = handlers.shim_of(containerd.configured(runtime).options.get("nvidia", {}))
    if shim in runtime.absent or not handlers.is_nvidias(binary, facts.runtime.absent_binaries):
        return Impact.DOWN
    return min(finding.impact, Impact.AT_RISK)


def _default_handler(runtime: Runtime, repairs: list[Finding]) -> Iterator[Finding]:
    """As its files have it, and as it runs. Whoever owns the toolkit, no pod starts without it."""
    views = [runtime.configured or containerd.configured(runtime), runtime.live]
    broken = (
        finding
        for view in filter(None, views)
        for finding in handlers.default_program(runtime.kind, view, runtime.absent)
    )
    if not (finding := next(broken, None)):
        return
    # The usual binary comes back with the toolkit's package, and not with a restart.
    program = finding.observed
    is_wrapper = "nvidia-container-runtime" in program and program != handlers.BINARY
    for repair in repairs:
        if repair.fix and is_wrapper:
            finding = replace(finding, fix=repair.fix, disruption=repair.disruption)
    yield finding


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
    if name := kind or next(iter(stopped), None):
        summary = f"{name} should be running, but is not"
        for unit_name, unit in units:
            if unit_name.startswith(name):
                summary = advice.with_journal(summary, f"{unit_name}.service", unit)
        return Finding("runtime.stopped", summary, "not running", "running")
    summary = "no container runtime is running; apply again once there is one"
    return Finding("runtime.none", summary, "none", "a runtime", "warning")
