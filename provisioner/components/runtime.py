"""The runtime has an `nvidia` handler that behaves like runc, on disk and while running."""

from collections.abc import Iterator
from typing import Any

from provisioner.components import containerd
from provisioner.components.containerd import Table, meaningful
from provisioner.components.finding import Disruption, Finding
from provisioner.components.fixes import ConfigureRuntime, Daemon, Setting
from provisioner.facts.model import Facts, Runtime
from provisioner.inventory.model import Node

BINARY = "/usr/bin/nvidia-container-runtime"
# Each of these brings its own runtime, and a containerd beside it is not the kubelet's.
_OTHERS = ("k3s", "k3s-agent", "rke2-server", "rke2-agent", "crio")


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.toolkit.owner != "host" or node.runtime.kind == "none":
        return
    found = _find(node, facts)
    if isinstance(found, Finding):
        yield found
    elif obstacle := _obstacle(node, found):
        yield obstacle
    else:
        yield from _handler(node, found)


def _find(node: Node, facts: Facts) -> Runtime | Finding:
    kind, units = node.runtime.kind, facts.runtime_units
    others = [name for name in _OTHERS if name in units and units[name].active]
    running = next(iter([*others, *facts.runtimes]), None)
    if running and running in facts.runtimes and kind in ("auto", running):
        return facts.runtimes[running]
    if kind == "containerd" and running:
        summary = f"the inventory says containerd, but the node's kubelet uses {running}"
        return Finding("runtime.conflict", summary, running, kind)
    if kind != "auto":
        summary = f"{kind} is not running: install and start it, then apply again"
        return Finding("runtime.absent", summary, "not running", kind, waits=True)
    if others:
        summary = (
            f"{others[0]} is not configured by this release: give it an nvidia runtime by hand"
        )
        return Finding("runtime.unsupported", summary, others[0], "containerd or k0s", "warning")
    for name in ("k0sworker", "containerd"):
        if name in units and units[name].state == "enabled" and not units[name].active:
            summary = f"{name} is enabled, but not running: see `journalctl -u {name}`"
            return Finding("runtime.stopped", summary, "not running", "running")
    summary = "no container runtime is running; apply again once there is one"
    return Finding("runtime.none", summary, "none", "containerd or k0s", "warning")


def _obstacle(node: Node, runtime: Runtime) -> Finding | None:
    if runtime.error:
        summary = f"{runtime.kind} would not survive a restart: {runtime.error}"
        return Finding("runtime.config_invalid", summary, runtime.error, "a valid configuration")
    if set(runtime.effective.get("disabled_plugins", [])) & set(containerd.PLUGINS.values()):
        return Finding(
            "runtime.cri_disabled",
            f"{runtime.config} turns the CRI plugin off, as Docker's package does, so an nvidia "
            "runtime would do nothing. For Kubernetes, take it out of disabled_plugins",
            "disabled",
            "enabled",
            severity="warning" if node.runtime.kind == "auto" else "error",
        )
    if runtime.live is None:
        summary = f"the CRI plugin does not answer at {runtime.address}: see the unit's journal"
        return Finding("runtime.unresponsive", summary, "no answer", "an answer")
    if runtime.kind == "k0s":
        version = containerd.k0s_version(runtime)
        for path, file in runtime.files.items():
            old_table = containerd.PLUGINS[2] in file.get("plugins", {})
            if version == 3 and (old_table or file.get("version", 3) != 3):
                summary = (
                    f"{path} is not version 3, so k0s will not start again: rewrite or delete it"
                )
                return Finding("runtime.config_invalid", summary, path, "version 3")
        if not runtime.managed and "nvidia" not in runtime.live.options:
            summary = f"{runtime.config} is not managed by k0s, which then reads no drop-ins"
            return Finding("runtime.unmanaged", summary, "hand-written", "# k0s_managed=true")
    return None


def _without_binary(options: Table) -> dict[str, Any]:
    return {key: value for key, value in meaningful(options).items() if key != "BinaryName"}


def _handler(node: Node, runtime: Runtime) -> Iterator[Finding]:
    if not runtime.managed or runtime.live is None:
        return
    section = containerd.effective(runtime)
    runtimes, default = section.get("runtimes", {}), section.get("default_runtime_name", "runc")
    base = "runc" if "runc" in runtimes else default
    runc, nvidia = meaningful(runtimes.get(base, {})), meaningful(runtimes.get("nvidia", {}))
    options, present = _without_binary(runc.get("options", {})), nvidia.get("options", {})
    binary = present.get("BinaryName", "")
    has_binary = binary.rsplit("/", 1)[-1].startswith("nvidia-container-runtime")
    wanted_default = {
        True: "nvidia",
        False: base if default == "nvidia" else default,
        None: default,
    }[node.runtime.default]
    # What the nvidia runtime has beyond runc is someone's choice, but cgroups must agree.
    if present.get("SystemdCgroup"):
        options.setdefault("SystemdCgroup", False)
    differing = sorted(key for key, value in options.items() if present.get(key, False) != value)
    options["BinaryName"] = binary if has_binary else BINARY

    place = containerd.place(runtime)
    table: dict[str, Any] = {"runtimes": {base: runc} if place.needs_runc else {}}
    if not nvidia or not has_binary or "runtime_type" not in nvidia or differing:
        table["runtimes"]["nvidia"] = {**runc, **nvidia, "options": options}
    if wanted_default != default:
        table["default_runtime_name"] = wanted_default
    settings = tuple(containerd.settings(place.prefix, table))
    if settings and place.is_empty:
        settings = (Setting(("version",), place.version), *settings)
    watches = runtime.kind == "k0s"
    daemon = Daemon(
        runtime.unit,
        runtime.binary,
        runtime.config,
        runtime.address,
        watches,
        wanted_default,
        options,
    )
    live = runtime.live.options.get("nvidia")

    problem: tuple[str, str, str, str] | None = None
    if not nvidia or not has_binary or "runtime_type" not in nvidia:
        summary = f"{runtime.kind} has no working nvidia runtime, so GPU pods cannot start"
        problem = "runtime.missing", summary, ", ".join(sorted(runtimes)), "nvidia"
    elif differing:
        summary = f"the nvidia runtime differs from {base} in {', '.join(differing)}"
        problem = "runtime.options", summary, ", ".join(differing), f"as {base}"
    elif wanted_default != default:
        summary = f"the default runtime is {default}, not {wanted_default}"
        problem = "runtime.default", summary, default, wanted_default
    elif live is None or meaningful(live) != meaningful(present) or runtime.live.default != default:
        summary = f"{runtime.kind} has not been restarted since the nvidia runtime was configured"
        problem = "runtime.restart_needed", summary, "old configuration", "current configuration"
    if problem:
        fix = ConfigureRuntime(place.path, settings, daemon)
        yield Finding(*problem, fix=fix, disruption=Disruption.RESTART)

    if default == "nvidia" and node.runtime.default is None:
        summary = "nvidia is the default runtime: set runtime.default to keep that, or to undo it"
        yield Finding("runtime.nvidia_is_default", summary, "nvidia", base, "warning")
    if watches and place.version == 2:
        summary = f"delete {place.path} before upgrading to k0s 1.36, which refuses it; then apply"
        yield Finding("runtime.k0s_upgrade", summary, "version 2", "version 3 from 1.36", "warning")
