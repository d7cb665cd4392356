"""The toolkit, as it is set up, really hands a container its GPU and lets it keep it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from provisioner.components import advice
from provisioner.components.driver import devices
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.runtime.facts import OtherRuntime, Runtime
from provisioner.components.runtime.selection import runtime_in_use
from provisioner.components.toolkit.config import (
    ENVIRONMENT,
    INVALID_CONFIG,
    MOUNTS,
    setting,
)
from provisioner.components.toolkit.facts import ToolkitFiles
from provisioner.components.toolkit.fixes import ConfigureToolkit
from provisioner.components.toolkit.probe import CONFIG
from provisioner.model.finding import Disruption, Finding, Impact
from provisioner.model.fix import Setting
from provisioner.packaging.versions import numbers, upstream

_BASE_PACKAGE = "nvidia-container-toolkit-base"
_CLI, _RUNTIME = "nvidia-container-cli", "nvidia-container-runtime"
_HOOK_PROGRAMS = {_CLI: "libnvidia-container-tools", f"{_RUNTIME}-hook": "nvidia-container-toolkit"}
# From this release on, the mode `auto` no longer means the legacy hook.
_FIRST_WITH_CDI = (1, 18)
_FIRST_WITH_HOST_LDCONFIG = (1, 18)


class _Settings:
    """config.toml by dotted key, with the line that sets each."""

    def __init__(self, config: Mapping[str, Any], files: ToolkitFiles) -> None:
        self._config, self._lines = config, files.lines

    def get(self, key: str, default: Any = None) -> Any:
        return setting(self._config, key, default)

    def quoted(self, key: str) -> str:
        place = f"{CONFIG}:{self._lines[key]}" if key in self._lines else CONFIG
        return f"{place}: {key.rpartition('.')[2]} = {json.dumps(self.get(key))}"


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    version, files = facts.packages.installed.get(_BASE_PACKAGE), facts.toolkit.files
    if node.toolkit.owner != "host" or not version or not files:
        return
    is_whole = _BASE_PACKAGE not in facts.packages.broken
    lost = ", ".join(sorted(files.absent & {_RUNTIME, "nvidia-ctk"}))
    if is_whole and lost:
        cure = advice.reinstall(facts, _BASE_PACKAGE, "")
        summary = f"{lost} is gone from the toolkit, so GPU containers cannot start: {cure}"
        yield Finding("toolkit.damaged", summary, lost, "present")
    if facts.toolkit.config is None:
        yield INVALID_CONFIG
        return

    settings = _Settings(facts.toolkit.config, files)
    mode = settings.get(f"{_RUNTIME}.mode", "auto")
    if mode == "auto":
        mode = "legacy" if numbers(upstream(version)) < _FIRST_WITH_CDI else "jit-cdi"
    used = facts.runtime.other or facts.runtime.running.get(runtime_in_use(node, facts) or "")
    # `docker run --gpus` calls the hook, whatever the mode.
    uses_hook = mode == "legacy" or (isinstance(used, Runtime) and used.kind == "docker")
    if uses_hook:
        yield from _hook_programs(facts, settings, files)
    yield from _driver_root(node, settings)
    yield from _low_level_runtimes(settings, files, used)
    yield from _wrong_places(settings, files, mode)
    yield from _refused_values(settings, numbers(upstream(version)), uses_hook)
    yield from _requests(node, settings, files)
    if used:
        yield from _cgroups(settings, uses_hook)
    if used and uses_hook and _has_systemd_cgroups(used):
        yield from _device_links(node, facts)


def _denial(settings: _Settings, key: str, effect: str) -> Finding:
    summary = f"{effect}; correct this line:\n{settings.quoted(key)}"
    return Finding("toolkit.denies_devices", summary, key, "a working value")


def _hook_programs(facts: Facts, settings: _Settings, files: ToolkitFiles) -> Iterator[Finding]:
    for program, package in _HOOK_PROGRAMS.items():
        is_elsewhere = settings.get(f"{program}.path", program) != program
        if program in files.absent and not (is_elsewhere or package in facts.packages.broken):
            is_installed = package in facts.packages.installed
            cure = advice.reinstall(facts, package if is_installed else "", package)
            summary = f"{program} is missing, so the legacy hook gives no container a GPU: {cure}"
            yield Finding("toolkit.damaged", summary, program, "present")


def _driver_root(node: Node, settings: _Settings) -> Iterator[Finding]:
    """A root other than /, usually left behind by an Operator's driver container."""
    key = f"{_CLI}.root"
    root = str(settings.get(key, "")).rstrip("/")
    is_driver_container_root = root.removeprefix("/var").startswith("/run/nvidia/driver")
    if root and (
        node.driver.owner == "host"
        or (node.driver.owner == "external" and is_driver_container_root)
    ):
        effect = f"the toolkit looks for the driver below {root}, and it is on the host"
        yield _denial(settings, key, effect)


def _low_level_runtimes(
    settings: _Settings, files: ToolkitFiles, used: Runtime | OtherRuntime | None
) -> Iterator[Finding]:
    key = f"{_RUNTIME}.runtimes"
    listed, absent = settings.get(key), files.absent
    if not (isinstance(used, Runtime) and used.kind in ("containerd", "docker")):
        # The others bring their own, and add its folder to the PATH.
        absent -= {"runc", "crun"}
    elif "runc" not in used.absent:
        absent -= {"runc"}  # the daemon's PATH may have more than the probe's
    if isinstance(listed, list) and all(str(name) in absent for name in listed):
        effect = "none of the toolkit's low-level runtimes exists, so no GPU container starts"
        yield _denial(settings, key, effect)


def _wrong_places(settings: _Settings, files: ToolkitFiles, mode: str) -> Iterator[Finding]:
    if mode not in ("legacy", "cdi", "jit-cdi"):
        yield _denial(settings, f"{_RUNTIME}.mode", "this mode finds none of the node's GPUs")
    keys = ["nvidia-ctk.path"]
    if mode == "legacy":
        keys += [f"{_CLI}.path", f"{_CLI}.ldconfig", f"{_RUNTIME}-hook.path"]
    for key in keys:
        program = str(settings.get(key, "")).removeprefix("@")
        if program.startswith("/") and program in files.absent:
            yield _denial(settings, key, f"{program} does not exist, so no GPU container starts")


def _refused_values(
    settings: _Settings, release: tuple[int, ...], uses_hook: bool
) -> Iterator[Finding]:
    key = f"{_CLI}.ldconfig"
    is_the_hosts = str(settings.get(key, "@")).startswith("@")
    is_allowed = settings.get("features.allow-ldconfig-from-container") is True
    if release >= _FIRST_WITH_HOST_LDCONFIG and not (is_the_hosts or is_allowed):
        yield _denial(settings, key, "the toolkit refuses an ldconfig that does not start with @")
    key = "supported-driver-capabilities"
    capabilities = set(re.findall(r"\w+", str(settings.get(key, "all"))))
    if uses_hook and not capabilities & {"all", "compute"}:
        yield _denial(settings, key, "without `compute`, a container gets no CUDA library")


def _requests(node: Node, settings: _Settings, files: ToolkitFiles) -> Iterator[Finding]:
    """With `refuse_env_requests` given, the toolkit's own component sets both keys."""
    refuses_both = settings.get(ENVIRONMENT) is False and settings.get(MOUNTS) is not True
    if refuses_both and node.toolkit.refuse_env_requests is None and not files.plugin_uses_cdi:
        summary = (
            "an unprivileged container can ask for a GPU neither by environment nor by volume "
            "mount, and no device plugin uses CDI: set toolkit.refuse_env_requests to true or "
            f"false\n{settings.quoted(ENVIRONMENT)}"
        )
        yield Finding("toolkit.denies_devices", summary, ENVIRONMENT, "one way accepted")


def _cgroups(settings: _Settings, uses_hook: bool) -> Iterator[Finding]:
    """no-cgroups is meant for rootless runtimes, and the node's runtime runs as root."""
    key = f"{_CLI}.no-cgroups"
    if settings.get(key) is not True:
        return
    if uses_hook:
        effect, impact = "containers get the GPUs' nodes, and may not open them", Impact.DOWN
    else:
        effect, impact = "a container that uses the legacy hook may not open a GPU", Impact.AT_RISK
    yield Finding(
        "toolkit.denies_devices",
        f"{effect}:\n{settings.quoted(key)}",
        key,
        "false",
        fix=ConfigureToolkit(CONFIG, (Setting((_CLI, "no-cgroups"), False),)),
        # Rootless containers on the same node would lose their GPUs.
        disruption=Disruption.RESTART,
        impact=impact,
    )


def _has_systemd_cgroups(used: Runtime | OtherRuntime) -> bool:
    if isinstance(used, Runtime) and used.kind in ("docker", "crio"):
        return not used.uses_cgroupfs
    handlers = used.live.options.values() if used.live else ()
    return any(options.get("SystemdCgroup") for options in handlers)


def _device_links(node: Node, facts: Facts) -> Iterator[Finding]:
    if facts.driver.devices and facts.driver.devices.unlinked and facts.gpus.answering:
        summary = (
            "/dev/char has no links to the GPUs' nodes. With the toolkit's legacy hook and "
            "systemd's cgroups, `systemctl daemon-reload` takes the GPUs from running containers"
        )
        observed = ", ".join(facts.driver.devices.unlinked)
        fix = devices.repair(node, facts, need_links=True)
        yield Finding("toolkit.dev_char", summary, observed, "linked", fix=fix)
