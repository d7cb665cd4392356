"""From the probe's raw reply to Facts."""

import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from provisioner.catalog.systems import MACHINES
from provisioner.catalog.versions import numbers
from provisioner.facts import journal, next_boot, nvidia, packages, signing, userspace
from provisioner.facts.model import (
    Boot,
    Driver,
    Facts,
    Handlers,
    Lock,
    OtherRuntime,
    Runtime,
    Subscription,
    Unit,
)
from provisioner.facts.platform import Fabric, Firmware, Passthrough
from provisioner.facts.questions import failure
from provisioner.remote import grub

Raw = Mapping[str, Any]
_RUNTIMES = ("containerd", "k0s", "docker", "crio", "k3s", "rke2")


class FactsError(Exception):
    """The node cannot be assessed from this reply."""


def parse(raw: Raw) -> Facts:
    try:
        if failed := [f"{name}: {failure(part)}" for name, part in raw.items() if failure(part)]:
            raise FactsError("; ".join(failed))
        return _facts(raw)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FactsError(f"the probe's reply is not understood: {error!r}") from error


def _facts(raw: Raw) -> Facts:
    host, state, runtime = raw["host"], raw["state"], raw["runtime"]
    release = dict(re.findall(r"(?m)^(\w+)=[\"']?([^\"'\n]*)", host["os_release"]))
    architecture = MACHINES.get(host["machine"], ("",))[0]
    gpus, nvswitches = nvidia.pci_devices(raw["pci"]["devices"])
    adapters = any(d["class"].startswith("0x0207") for d in raw["pci"]["devices"].values())
    lock = state["lock"]
    return Facts(
        os=f"{release.get('ID', 'unknown')}-{release.get('VERSION_ID', 'unknown')}",
        machine=host["machine"],
        boot_id=host["boot_id"],
        pci=gpus,
        nvswitches=nvswitches + raw["pci"].get("switch_managers", 0),
        nvlink5=bool(raw["pci"].get("switch_managers")),
        firmware=Firmware(**raw["firmware"]) if "firmware" in raw else None,
        fabric=Fabric(**raw["fabric"]) if "fabric" in raw else None,
        passthrough=Passthrough(**raw["passthrough"]) if "passthrough" in raw else None,
        devices=userspace.devices(raw.get("devices")),
        toolkit_files=userspace.toolkit_files(raw.get("toolkit")),
        other_runtime=_other_runtime(runtime.get("other")),
        rdma=raw["pci"]["rdma"] or adapters,
        smi=nvidia.smi(raw["smi"]),
        gpu_users={int(pid): name for pid, name in raw["smi"]["holders"].items()},
        driver=_driver(raw["driver"]),
        boot=_boot(raw["kernel"]),
        signing=signing.parse(raw),
        packages=packages.parse(raw["packages"], architecture, state["holds"]),
        toolkit_config=_toml(raw["driver"]["toolkit_config"] or ""),
        runtimes={kind: _runtime(kind, runtime[kind]) for kind in _RUNTIMES if kind in runtime},
        runtime_units={
            name.removesuffix(".service"): _unit(u) for name, u in runtime["units"].items()
        },
        absent_binaries=frozenset(runtime.get("absent_binaries", ())),
        left_out_of_boot=frozenset(runtime.get("left_out_of_boot", ())),
        kubelet_endpoint=runtime.get("kubelet"),
        journal=journal.parse(state),
        kubelet_root=runtime.get("kubelet_root"),
        subscription=_subscription(raw.get("subscription")),
        disrupted=bool(state.get("disrupted")),
        lock=lock
        and Lock(
            lock["token"],
            lock["owner"],
            lock["remaining"],
            lock["working"],
            lock.get("process", ""),
        ),
    )


# Across a fleet, most of these texts are the same.
@lru_cache(256)
def _toml(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _unit(raw: Raw) -> Unit:
    return Unit(
        active=raw["ActiveState"] == "active",
        state="masked" if raw["LoadState"] == "masked" else raw.get("UnitFileState", ""),
        stale=raw.get("NeedDaemonReload") == "yes",
        command="".join(raw.get("commands", [])[-1:]),
        failed="log" in raw,
        log=tuple(raw.get("log", "").splitlines()),
    )


def _driver(raw: Raw) -> Driver:
    loaded = nvidia.loaded_module(raw["loaded"])
    return Driver(
        loaded=loaded,
        library=userspace.installed_version(raw, loaded.version if loaded else None),
        libraries=userspace.libraries(raw),
        has_smi=bool(raw["smi"]),
        has_uninstaller=raw["uninstaller"],
        kernel_log=raw["kernel_log"],
        persistenced=_unit(raw["persistenced"]) if "Id" in raw["persistenced"] else None,
        fabric_manager=_unit(raw["fabric_manager"]) if raw["fabric_manager"] else None,
    )


def _boot(raw: Raw) -> Boot:
    running, images = raw["running"], raw["images"]
    chosen, takes_newest = grub.next_kernel(raw["grub_menu"], raw["grub_env"], images, running)
    if chosen not in (running, *images):
        raise FactsError(
            f"GRUB's default is kernel {chosen}, which is not in /boot: run update-grub"
        )
    return Boot(
        running=running,
        next=chosen,
        takes_newest=takes_newest,
        headers=frozenset(raw["headers"]),
        module=nvidia.module_on_disk(raw["modinfo"]),
        setup=next_boot.parse(raw),
    )


def _runtime(kind: str, raw: Raw) -> Runtime:
    files = {path: _toml(text) for path, text in raw.get("files", ())}
    version = re.search(r"\bv?(\d+\.\d+)\.\d", raw.get("version", ""))
    effective = _toml(raw.get("dump") or "")
    errors = [f"{path} is not valid TOML" for path, table in files.items() if table is None]
    errors += [raw["error"]] if raw.get("error") else []
    errors += [] if version or "version" not in raw else [f"{kind} does not tell its version"]
    errors += ["its effective configuration cannot be read"] if effective is None else []
    return Runtime(
        kind=kind,
        unit=raw["unit"],
        version=numbers(version[1]) if version else (),
        binary=raw["binary"],
        address=raw["address"],
        config=raw["config"],
        files={path: table or {} for path, table in files.items()},
        effective=effective or {},
        live=raw["live"] and Handlers(**raw["live"]),
        error="; ".join(errors),
        managed=raw.get("managed", True),
        configured=Handlers(**raw["configured"]) if raw.get("configured") else None,
        in_flags=tuple(raw.get("in_flags", ())),
        absent=frozenset(raw.get("absent", ())),
        uses_cgroupfs=raw.get("uses_cgroupfs", False),
    )


def _other_runtime(raw: Raw | None) -> OtherRuntime | None:
    if not raw:
        return None
    live = raw["live"] and Handlers(**raw["live"])
    return OtherRuntime(raw["address"], raw["listens"], live, frozenset(raw["absent"]))


def _subscription(raw: Raw | None) -> Subscription | None:
    if not raw:
        return None
    release = re.search(r"Release: *(\S+)", raw.get("release", ""))
    return Subscription(
        registered=raw["registered"],
        manage_repos=raw["manage_repos"],
        entitled=raw["entitled"],
        organisation=raw.get("organisation"),
        release=release[1] if release else None,
        error=raw.get("error", ""),
    )
