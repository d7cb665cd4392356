"""The nvidia handler of containerd and k0s: a copy of runc with another binary."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.runtime import containerd, handlers
from provisioner.components.runtime.containerd import Table, meaningful
from provisioner.components.runtime.facts import Runtime
from provisioner.components.runtime.fixes import ConfigureRuntime, Daemon
from provisioner.components.runtime.handlers import BINARY
from provisioner.model.finding import Disruption, Finding
from provisioner.model.fix import Setting


def assess(node: Node, facts: Facts, runtime: Runtime) -> Iterator[Finding]:
    if obstacle := _obstacle(node, runtime):
        yield obstacle
    elif runtime.managed:
        yield from _handler(node, runtime, facts.runtime.absent_binaries)


def _obstacle(node: Node, runtime: Runtime) -> Finding | None:
    """What a person has to put right before the configuration can be edited."""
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
    main = runtime.files.get(runtime.config)
    if runtime.kind == "containerd" and runtime.version >= (2,) and main and "version" not in main:
        summary = (
            f"{runtime.config} is version 1, whose runtimes containerd 2 ignores: rewrite it, "
            "starting from `containerd config migrate`"
        )
        return Finding("runtime.config_outdated", summary, "version 1", "version 2 or later")
    configured = containerd.effective(runtime).get("runtimes", {})
    default = containerd.configured(runtime).default
    if default not in (*configured, "runc", "nvidia") and not node.runtime.default:
        summary = (
            f"{runtime.kind} would not survive a restart: its default_runtime_name, {default}, is "
            "none of its runtimes"
        )
        return Finding("runtime.config_invalid", summary, default, "a runtime that is defined")
    if list(configured) == ["nvidia"] and node.runtime.default is False:
        summary = "nvidia is the only runtime, so runc cannot be the default: add it by hand"
        return Finding("runtime.default", summary, "nvidia", "runc")
    if runtime.live is None and (runtime.kind == "k0s" or "nvidia" in configured):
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
        if not runtime.managed and runtime.live and "nvidia" not in runtime.live.options:
            summary = f"{runtime.config} is not managed by k0s, which then reads no drop-ins"
            return Finding("runtime.unmanaged", summary, "hand-written", "# k0s_managed=true")
    return None


def _wanted_options(runc: Table, present: Table, absent: frozenset[str]) -> dict[str, Any]:
    """What the nvidia runtime has beyond runc is someone's choice, but cgroups must agree."""
    options = {"SystemdCgroup": False} if present.get("SystemdCgroup") else {}
    binary = present.get("BinaryName", "")
    return {
        **options,
        **runc,
        "BinaryName": binary if handlers.is_nvidias(binary, absent) else BINARY,
    }


def _handler(node: Node, runtime: Runtime, absent: frozenset[str]) -> Iterator[Finding]:
    section = containerd.effective(runtime)
    place = containerd.place(runtime)
    runtimes = section.get("runtimes", {})
    default = section.get("default_runtime_name", "runc")
    base = "runc" if "runc" in runtimes else default
    runc = meaningful(runtimes.get(base, {}))
    nvidia = meaningful(runtimes.get("nvidia", {}))
    present = nvidia.get("options", {})
    options = _wanted_options(runc.get("options", {}), present, absent)
    differing = sorted(key for key, value in options.items() if present.get(key, False) != value)
    has_shim = handlers.shim_of(nvidia) not in runtime.absent
    runc_has_shim = handlers.shim_of(runc) not in runtime.absent
    if runc_has_shim and not has_shim:
        # The nvidia runtime takes runc's type and shim in place of its own.
        nvidia.pop("runtime_type", None)
        if "runtime_path" in nvidia:
            nvidia["runtime_path"] = runc.get("runtime_path", "")
    is_missing = "BinaryName" in differing or "runtime_type" not in nvidia
    wanted_default = handlers.wanted_default(node, default, base)
    default_options = runtimes.get(default, {}).get("options", {})
    if wanted_default == default and handlers.is_leftover(default, default_options, runtime.absent):
        wanted_default = base if base != default else "nvidia"

    table: dict[str, Any] = {"runtimes": {base: runc} if place.needs_runc else {}}
    if is_missing or differing:
        table["runtimes"]["nvidia"] = {**runc, **nvidia, "options": options}
    if wanted_default != default:
        table["default_runtime_name"] = wanted_default
    needs_cdi = node.hosts_virtual_machines and containerd.lacks_cdi(runtime)
    fix = _fix(runtime, place, table, wanted_default, options, needs_cdi)
    level = Disruption.RESTART
    running = None
    if runtime.live:
        running = (runtime.live.default, meaningful(runtime.live.options.get("nvidia", {})))
    # k0s restarts containerd on any write.
    needs_restart = runtime.kind == "k0s" or needs_cdi or not has_shim
    if running == (wanted_default, meaningful(options)) and not needs_restart:
        fix = replace(fix, daemon=replace(fix.daemon, is_current=True))
        level = Disruption.SAFE
    with_fix = partial(Finding, fix=fix, disruption=level)

    if is_missing:
        summary = f"{runtime.kind} has no working nvidia runtime, so GPU pods cannot start"
        yield with_fix("runtime.missing", summary, ", ".join(sorted(runtimes)), "nvidia")
    elif differing:
        summary = f"the nvidia runtime differs from {base} in {', '.join(differing)}"
        yield with_fix("runtime.options", summary, ", ".join(differing), f"as {base}")
    elif wanted_default != default:
        summary = f"the default runtime is {default}, not {wanted_default}"
        yield with_fix("runtime.default", summary, default, wanted_default)
    elif needs_cdi:
        summary = f"{runtime.kind} has CDI off, and the DRA driver needs it"
        yield with_fix("runtime.cdi", summary, "off", "on")
    elif running != (default, present):
        summary = f"{runtime.kind} has not been restarted since the nvidia runtime was configured"
        yield with_fix(
            "runtime.restart_needed", summary, "old configuration", "current configuration"
        )

    yield from handlers.default_warning(node, default, base)
    if runtime.kind == "k0s" and place.version == 2:
        summary = f"delete {place.path} before upgrading to k0s 1.36, which refuses it; then apply"
        yield Finding("runtime.k0s_upgrade", summary, "version 2", "version 3 from 1.36", "warning")


def _fix(
    runtime: Runtime,
    place: containerd.Place,
    table: Table,
    default: str,
    options: dict[str, Any],
    cdi: bool,
) -> ConfigureRuntime:
    settings = tuple(handlers.settings(place.prefix, table))
    if cdi:
        settings += (Setting((*place.prefix[:2], "enable_cdi"), True),)
    if settings and place.is_empty:
        settings = (Setting(("version",), place.version), *settings)
    where = (runtime.kind, runtime.unit, runtime.binary, runtime.config, runtime.address)
    return ConfigureRuntime(place.path, settings, Daemon(*where, default, options))
