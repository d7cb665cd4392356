"""The nvidia handler of Docker, CRI-O, k3s and RKE2."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.runtime import handlers
from provisioner.components.runtime.facts import Handlers, Runtime
from provisioner.components.runtime.fixes import ConfigureRuntime, Daemon
from provisioner.components.runtime.handlers import BINARY
from provisioner.model.finding import Disruption, Finding
from provisioner.model.fix import Setting

_CRIO = ("crio", "runtime")
_BINARY_KEYS = {"docker": "path", "crio": "runtime_path"}


def assess(node: Node, facts: Facts, runtime: Runtime) -> Iterator[Finding]:
    kind, live, configured = runtime.kind, runtime.live, runtime.configured
    if runtime.error:
        summary = f"{kind} would not survive a restart: {runtime.error}"
        yield Finding("runtime.config_invalid", summary, runtime.error, "a valid configuration")
        return
    if live is None or configured is None:
        summary = f"{kind} does not answer at {runtime.address}: see the unit's journal"
        yield Finding("runtime.unresponsive", summary, "no answer", "an answer")
        return

    key = _BINARY_KEYS.get(kind, "BinaryName")
    binary = configured.options.get("nvidia", {}).get(key) or ""
    is_missing = not handlers.is_nvidias(binary, facts.runtime.absent_binaries)
    default = configured.default or live.default
    usual = "crun" if "crun" in live.options and kind == "crio" else "runc"
    wanted = handlers.wanted_default(node, default, usual)
    default_options = configured.options.get(default, {})
    if wanted == default and handlers.is_leftover(default, default_options, runtime.absent):
        wanted = usual
    settings = _handler(kind, live) if is_missing else []
    if wanted != default:
        name = (*_CRIO, "default_runtime") if kind == "crio" else ("default-runtime",)
        # k3s and RKE2 refuse to start with runc named, and use it when nothing is.
        settings.append(Setting(name, wanted if wanted == "nvidia" or kind in _BINARY_KEYS else ""))

    # k3s and RKE2 find the binary themselves, wherever it is.
    options = {key: BINARY if is_missing else binary} if kind in _BINARY_KEYS else {}
    daemon = Daemon(
        kind, runtime.unit, runtime.binary, runtime.config, runtime.address, wanted, options
    )
    with_fix = partial(
        Finding,
        fix=ConfigureRuntime(runtime.config, tuple(settings), daemon),
        disruption=Disruption.RESTART,
    )
    clash = {setting.key[0] for setting in settings}.intersection(runtime.in_flags)
    if clash:
        summary = f"{runtime.unit} sets {min(clash)} on its command line, so change it there"
        yield Finding("runtime.unmanaged", summary, "a flag", f"a key in {runtime.config}")
    elif is_missing:
        summary = f"{kind} has no working nvidia runtime, so GPU containers cannot start"
        yield with_fix("runtime.missing", summary, ", ".join(sorted(live.options)), "nvidia")
    elif wanted != default:
        yield with_fix(
            "runtime.default", f"the default runtime is {default}, not {wanted}", default, wanted
        )
    elif (live.default, live.options.get("nvidia", {}).get(key)) != (default, binary):
        summary = f"{kind} has not read its configuration since the nvidia runtime was added"
        yield with_fix(
            "runtime.restart_needed", summary, "old configuration", "current configuration"
        )
    yield from handlers.default_warning(node, default, usual)


def _handler(kind: str, live: Handlers) -> list[Setting]:
    if kind == "docker":
        return [Setting(("runtimes", "nvidia", "path"), BINARY)]
    if kind == "crio":
        # Without the default runtime's monitor, CRI-O may not find conmon.
        base = live.options.get(live.default, {})
        table: dict[str, Any] = {k: v for k, v in base.items() if k.startswith("monitor_") and v}
        table |= {"runtime_path": BINARY, "runtime_type": "oci"}
        return list(handlers.settings((*_CRIO, "runtimes", "nvidia"), table))
    return []
