"""The container runtimes that are running, and the kubelet."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from provisioner.model.reply import Raw, parse_toml
from provisioner.model.unit import Unit, parse_unit
from provisioner.packaging.versions import numbers

_RUNTIMES = ("containerd", "k0s", "docker", "crio", "k3s", "rke2")


@dataclass(frozen=True)
class Handlers:
    default: str
    options: Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Runtime:
    kind: str
    unit: str
    version: tuple[int, ...]
    binary: str
    address: str
    config: str
    files: Mapping[str, Mapping[str, Any]]  # in the order of loading; private values are redacted
    effective: Mapping[str, Any]  # `containerd config dump`; empty for k0s
    live: Handlers | None  # the daemon is asked only once its files have an nvidia runtime
    error: str
    managed: bool  # false for a k0s whose containerd.toml was written by hand
    configured: Handlers | None  # what the files say, for runtimes other than containerd and k0s
    in_flags: tuple[str, ...]  # keys that the unit's command line sets
    absent: frozenset[str] = frozenset()  # its handlers' programs that it would not find
    uses_cgroupfs: bool = False  # known for Docker only


@dataclass(frozen=True)
class OtherRuntime:
    """What is at the kubelet's endpoint, if that is no runtime whose files the tool knows."""

    address: str
    listens: bool
    live: Handlers | None
    absent: frozenset[str]


@dataclass(frozen=True)
class RuntimeFacts:
    running: Mapping[str, Runtime]  # by kind
    other: OtherRuntime | None
    units: Mapping[str, Unit]
    left_out_of_boot: frozenset[str]  # the units that nothing would start
    absent_binaries: frozenset[str]  # NVIDIA runtimes that are configured, but not there
    kubelet_endpoint: str | None  # None without a kubelet, and empty if it names none
    kubelet_root: str | None


def _handlers(raw: Raw | None) -> Handlers | None:
    return Handlers(**raw) if raw else None


def _runtime(kind: str, raw: Raw) -> Runtime:
    """Which keys the probe gives depends on the kind of runtime."""
    files = {path: parse_toml(text) for path, text in raw.get("files", ())}
    version = re.search(r"\bv?(\d+\.\d+)\.\d", raw.get("version", ""))
    effective = parse_toml(raw.get("dump") or "")
    errors = [f"{path} is not valid TOML" for path, table in files.items() if table is None]
    if raw.get("error"):
        errors.append(raw["error"])
    if "version" in raw and not version:
        errors.append(f"{kind} does not tell its version")
    if effective is None:
        errors.append("its effective configuration cannot be read")
    return Runtime(
        kind=kind,
        unit=raw["unit"],
        version=numbers(version[1]) if version else (),
        binary=raw["binary"],
        address=raw["address"],
        config=raw["config"],
        files={path: table or {} for path, table in files.items()},
        effective=effective or {},
        live=_handlers(raw["live"]),
        error="; ".join(errors),
        managed=raw.get("managed", True),
        configured=_handlers(raw.get("configured")),
        in_flags=tuple(raw.get("in_flags", ())),
        absent=frozenset(raw.get("absent", ())),
        uses_cgroupfs=raw.get("uses_cgroupfs", False),
    )


def _other_runtime(raw: Raw | None) -> OtherRuntime | None:
    if not raw:
        return None
    live = _handlers(raw["live"])
    return OtherRuntime(raw["address"], raw["listens"], live, frozenset(raw["absent"]))


def parse_runtime(reply: Raw) -> RuntimeFacts:
    raw = reply["runtime"]
    units = raw["units"].items()
    return RuntimeFacts(
        running={kind: _runtime(kind, raw[kind]) for kind in _RUNTIMES if kind in raw},
        other=_other_runtime(raw["other"]),
        units={name.removesuffix(".service"): parse_unit(unit) for name, unit in units},
        left_out_of_boot=frozenset(raw["left_out_of_boot"]),
        absent_binaries=frozenset(raw["absent_binaries"]),
        kubelet_endpoint=raw["kubelet"],
        kubelet_root=raw.get("kubelet_root"),
    )
