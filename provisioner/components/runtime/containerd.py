"""How containerd and k0s read their configuration, and so where the nvidia runtime must go."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import reduce
from typing import Any

from provisioner.components.runtime.facts import Handlers, Runtime

Table = Mapping[str, Any]

# The plugin that holds the runtimes, by config version.
PLUGINS = {
    1: "cri",
    2: "io.containerd.grpc.v1.cri",
    3: "io.containerd.cri.v1.runtime",
    4: "io.containerd.cri.v1.runtime",
}
_PLUGIN_NAMES = tuple(dict.fromkeys(PLUGINS.values()))
_K0S_DROP_IN = "/etc/k0s/containerd.d/nvidia.toml"
_K0S_DEFAULTS = {"runtimes": {"runc": {"runtime_type": "io.containerd.runc.v2"}}}


@dataclass(frozen=True)
class Place:
    """The file in which the nvidia runtime belongs."""

    path: str
    version: int  # of the configuration's format
    is_empty: bool
    # containerd 1 replaces its built-in runtimes with those in the file, runc included.
    needs_runc: bool = False

    @property
    def prefix(self) -> tuple[str, ...]:
        return "plugins", PLUGINS[self.version], "containerd"


def _plugin(document: Table) -> Table | None:
    plugins = document.get("plugins", {})
    return next((plugins[name] for name in reversed(PLUGINS.values()) if name in plugins), None)


def section(document: Table) -> Table:
    """The table that holds `runtimes` and `default_runtime_name`, in any version."""
    plugins = document.get("plugins", {})
    tables = [plugins[name].get("containerd", {}) for name in _PLUGIN_NAMES if name in plugins]
    return reduce(_merged, tables, {})


def _merged(base: Table, over: Table) -> Table:
    nested = {
        key: _merged(base[key], value)
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return {**base, **over, **nested}


def effective(runtime: Runtime) -> Table:
    if runtime.kind == "k0s":
        return reduce(_merged, map(section, runtime.files.values()), dict(_K0S_DEFAULTS))
    return section(runtime.effective)


def configured(runtime: Runtime) -> Handlers:
    """The handlers that its files give, each with its type and shim among its options."""
    table = effective(runtime)
    options = {
        name: {
            **handler.get("options", {}),
            **{key: handler.get(key, "") for key in ("runtime_type", "runtime_path")},
        }
        for name, handler in table.get("runtimes", {}).items()
    }
    return Handlers(table.get("default_runtime_name", "runc"), options)


def lacks_cdi(runtime: Runtime) -> bool:
    """Whether CDI is there but off, as it is by default in containerd 1.7."""
    if runtime.kind == "k0s":
        documents = list(runtime.files.values())
        is_on = k0s_version(runtime) == 3
    elif runtime.kind == "containerd" and runtime.version >= (1, 7):
        documents = [runtime.effective]
        is_on = runtime.version >= (2,)
    else:
        return False
    for document in documents:
        is_on = (_plugin(document) or {}).get("enable_cdi", is_on)
    return not is_on


def k0s_version(runtime: Runtime) -> int:
    """The version of containerd's format that this k0s wants in its drop-ins."""
    return 3 if runtime.version >= (1, 36) else 2


def place(runtime: Runtime) -> Place:
    files = runtime.files
    defining = [
        path for path, file in files.items() if "nvidia" in section(file).get("runtimes", {})
    ]
    if runtime.kind == "k0s":
        path = defining[-1] if defining else _K0S_DROP_IN
        return Place(path, k0s_version(runtime), not files.get(path))

    main = files.get(runtime.config, {})
    is_old = runtime.version < (2,)
    version_for_new_file = 2 if is_old else 3
    root_version = main.get("version", 1) if main else version_for_new_file
    if is_old:
        # An import replaces a plugin's whole section, so only the last file that has one counts.
        candidates = [path for path, file in files.items() if _plugin(file) is not None]
    else:
        candidates = defining or list(_drop_ins(runtime.config, main))[:1]
    path = candidates[-1] if candidates else runtime.config
    file = files.get(path, {})
    version = file.get("version", root_version)
    return Place(path, version, not file, is_old and not section(file).get("runtimes"))


def _drop_ins(config: str, main: Table) -> Iterator[str]:
    for pattern in main.get("imports", []):
        full = posixpath.join(posixpath.dirname(config), pattern)
        path = posixpath.join(posixpath.dirname(full), "99-nvidia.toml")
        if "*" not in posixpath.dirname(full) and fnmatchcase(path, full):
            yield path


def meaningful(table: Table) -> dict[str, Any]:
    """A table without the empty values that `containerd config dump` fills in."""
    cleaned = {key: meaningful(v) if isinstance(v, dict) else v for key, v in table.items()}
    return {key: value for key, value in cleaned.items() if value}
