"""The container runtimes that are running, and the one that the kubelet uses."""

import glob
import json
import os
import re
from contextlib import suppress
from typing import Callable, Dict, List

from .. import daemons
from ..shell import Reply, read
from . import containerd
from .units import option, show

# Each unit's kind of runtime.
_UNITS = {
    "containerd": "containerd",
    "k0sworker": "k0s",
    "k0scontroller": "k0s",
    "docker": "docker",
    "crio": "crio",
    "k3s": "k3s",
    "k3s-agent": "k3s",
    "rke2-server": "rke2",
    "rke2-agent": "rke2",
}


def collect() -> Reply:
    units = show([name + ".service" for name in _UNITS], "ExecStart")
    result: Reply = {"units": units, "kubelet": None, **_kubelet()}
    for name, unit in units.items():
        found = re.search(r"argv\[\]=(.*?) ; ", unit.pop("ExecStart", ""))
        argv = found.group(1).split() if found else []
        kind = _UNITS.get(name.rpartition(".")[0])
        if not (argv and kind and unit["ActiveState"] == "active"):
            continue
        foreign = _foreign_runtime(kind, argv)
        if foreign:
            result["kubelet"] = foreign
        elif name != "k0scontroller.service" or _runs_workloads(argv):
            result[kind] = dict(_DESCRIBERS[kind](argv, kind), unit=name)
    named = re.findall(r"/[\w./-]*/nvidia-container-runtime[\w.]*", repr(result))
    result["absent_binaries"] = sorted({path for path in named if not os.access(path, os.X_OK)})
    return result


def _runs_workloads(argv: List[str]) -> bool:
    return any(re.fullmatch("--(enable-worker|single)(=true)?", word) for word in argv)


def _kubelet() -> Reply:
    """The endpoint is empty for a kubelet that names none."""
    for path in glob.glob("/proc/[0-9]*/comm"):
        with suppress(OSError):
            if read(path) == "kubelet\n":
                root = os.path.dirname(path) + "/root"
                argv = (read(os.path.dirname(path) + "/cmdline") or "").split("\0")
                files = glob.glob(f"{root}{option(argv, '--config') or '/-'}")
                files += sorted(glob.glob(f"{root}{option(argv, '--config-dir') or '/-'}/*.conf"))
                named = option(argv, "--container-runtime-endpoint")
                return {
                    "kubelet": named or _last_value("containerRuntimeEndpoint", files),
                    "kubelet_root": (option(argv, "--root-dir") or "/var/lib/kubelet").rstrip("/"),
                }
    return {}


def _last_value(key: str, files: List[str]) -> str:
    """A plain setting out of YAML or JSON files, the later of which win."""
    text = "\n".join(read(path) or "" for path in files)
    return "".join(re.findall(rf"(?m)^\s*\"?{key}\"?:[ \t]*[\"']?([\w:/.-]*)", text)[-1:])


def _foreign_runtime(kind: str, argv: List[str]) -> str:
    """k0s, k3s and RKE2 can be told to use a runtime that is not their own."""
    if kind not in ("k0s", "k3s", "rke2"):
        return ""
    config = f"/etc/rancher/{kind}/config.yaml"
    files = [config, *sorted(glob.glob(config + ".d/*.y*ml"))]
    if "--docker" in argv or _last_value("docker", files) == "true":
        return "cri-dockerd"
    flag = option(argv, "--cri-socket|--container-runtime-endpoint")
    return flag or _last_value("container-runtime-endpoint", files)


def _described(kind: str, binary: str, address: str, config: str, **more: object) -> Reply:
    live = daemons.live(kind, address)
    return dict(
        {"configured": live}, binary=binary, address=address, config=config, live=live, **more
    )


def _docker(argv: List[str], kind: str) -> Reply:
    config = option(argv, "--config-file") or "/etc/docker/daemon.json"
    flags = dict(re.findall(r"--add-runtime[= ]([\w-]+)=(\S+)", " ".join(argv)))
    default = option(argv, "--default-runtime")
    configured, error = None, ""
    try:
        settings = json.loads((read(config) or "").strip() or "{}")
        runtimes = {**settings.get("runtimes", {}), **{n: {"path": p} for n, p in flags.items()}}
        configured = daemons.docker_handlers(
            runtimes, default or settings.get("default-runtime", "")
        )
    except (ValueError, TypeError, AttributeError):
        error = f"{config} is not a valid JSON object"
    # Docker refuses to start with a key that is both a flag and in the file.
    in_flags = ["runtimes"] * bool(flags) + ["default-runtime"] * bool(default)
    more = {"configured": configured, "error": error, "in_flags": in_flags}
    return _described(kind, argv[0], "/var/run/docker.sock", config, **more)


def _crio(argv: List[str], kind: str) -> Reply:
    folder = "/etc/crio/crio.conf.d"
    paths = ["/etc/crio/crio.conf", *sorted(filter(os.path.isfile, glob.glob(folder + "/*")))]
    configured = daemons.crio_handlers("\n".join(read(path) or "" for path in paths))
    config = folder + "/99-nvidia.toml"
    return _described(kind, argv[0], "/var/run/crio/crio.sock", config, configured=configured)


def _rancher(argv: List[str], kind: str) -> Reply:
    config = f"/etc/rancher/{kind}/config.yaml.d/99-provisioner.yaml"
    in_flags = ["default-runtime"] * bool(option(argv, "--default-runtime"))
    return _described(
        kind, argv[0], "/run/k3s/containerd/containerd.sock", config, in_flags=in_flags
    )


_DESCRIBERS: Dict[str, Callable[[List[str], str], Reply]] = {
    "containerd": containerd.plain,
    "k0s": containerd.k0s,
    "docker": _docker,
    "crio": _crio,
    "k3s": _rancher,
    "rke2": _rancher,
}
