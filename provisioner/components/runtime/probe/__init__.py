"""The container runtimes that are running, and the one that the kubelet uses."""

import glob
import json
import os
import re
import shutil
from contextlib import suppress
from typing import Callable, Dict, List, Optional

from provisioner.components.runtime.probe import containerd, daemons, kubelet
from provisioner.remote.shell import Reply, read, read_bytes
from provisioner.remote.units import option, show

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
_STARTED_BY = ("WantedBy", "RequiredBy", "BoundBy", "TriggeredBy")
_BINARY_KEYS = ("BinaryName", "path", "runtime_path")


def collect() -> Reply:
    units = show(
        [name + ".service" for name in _UNITS], ",".join(["ExecStart", "MainPID", *_STARTED_BY])
    )
    result: Reply = {"units": units, "left_out_of_boot": [], "kubelet": None, **kubelet.collect()}
    for name, unit in units.items():
        found = re.search(r"argv\[\]=(.*?) ; ", unit.pop("ExecStart", ""))
        argv = found.group(1).split() if found else []
        process = unit.pop("MainPID", "")
        # A target still lists a unit that was disabled since systemd last reloaded.
        starters = [word for key in _STARTED_BY for word in unit.pop(key, "").split()]
        if unit.get("UnitFileState") == "disabled" and all(s.endswith(".target") for s in starters):
            result["left_out_of_boot"].append(name)
        kind = _UNITS.get(name.rpartition(".")[0])
        if not (argv and kind and unit["ActiveState"] == "active"):
            continue
        foreign = _foreign_runtime(kind, argv)
        if foreign:
            result["kubelet"] = foreign
        elif name != "k0scontroller.service" or _runs_workloads(argv):
            result[kind] = dict(_DESCRIBERS[kind](argv, kind), unit=name)
            is_bundled = kind in ("k0s", "k3s", "rke2")
            result[kind]["absent"] = _absent_programs(result[kind], "" if is_bundled else process)
    result["other"] = _other_runtime(result)
    named = re.findall(r"/[\w./-]*/nvidia-container-runtime[\w.]*", repr(result))
    result["absent_binaries"] = sorted({path for path in named if not _is_runnable(path)})
    return result


def _runs_workloads(argv: List[str]) -> bool:
    return any(re.fullmatch("--(enable-worker|single)(=true)?", word) for word in argv)


def _absent_programs(runtime: Reply, process: str) -> List[str]:
    """The handlers' binaries and shims that the daemon would not find."""
    text = "\n".join([runtime.get("dump") or "", *(file for _, file in runtime.get("files", ()))])
    names = set(re.findall(r"(?:BinaryName|runtime_path) = [\"']([^\"']+)", text))
    names.update(re.findall(r"runtime_type = [\"'](/[^\"']+)", text))
    for view in filter(None, (runtime.get("live"), runtime.get("configured"))):
        for options in view["options"].values():
            names.update(options.get(key) or "" for key in _BINARY_KEYS)
    search_path = _search_path(process)
    if search_path:
        shims = re.findall(r"runtime_type = .io\.containerd\.([\w-]+)\.(v\d)", text)
        names.update(["runc", *("containerd-shim-{}-{}".format(*shim) for shim in shims)])
        search_path += ":" + os.path.dirname(runtime["binary"])
    else:
        # A distribution that bundles its runtime keeps its own programs where only it knows.
        names = {name for name in names if name.startswith(("/", "nvidia"))}
    return sorted(name for name in names if name and not _is_runnable(name, search_path))


def _is_runnable(name: str, search_path: Optional[str] = None) -> bool:
    """The Operator's wrappers are scripts, which run a program of their name plus `.real`."""
    path = shutil.which(name, path=search_path)
    if not path:
        return False
    start = read_bytes(path, 4096) or b""
    is_wrapper = start.startswith(b"#!") and os.fsencode(os.path.basename(path) + ".real") in start
    return not is_wrapper or os.path.exists(path + ".real")


def _search_path(process: str) -> Optional[str]:
    if not process:
        return None
    with suppress(OSError):
        for variable in (read(f"/proc/{process}/environ") or "").split("\0"):
            if variable.startswith("PATH="):
                return variable[len("PATH=") :]
    return None


def _other_runtime(result: Reply) -> Optional[Reply]:
    """The runtime at the kubelet's endpoint, if that is none of those that were found."""
    if not result["kubelet"] or re.search("dockershim|cri-dockerd", result["kubelet"]):
        return None
    address = re.sub(r"^(\w+:)?unix://", "", result["kubelet"])
    known = [os.path.realpath(result[kind]["address"]) for kind in _DESCRIBERS if kind in result]
    if os.path.realpath(address) in known or not address.startswith("/"):
        return None
    live = daemons.live("containerd", address)
    absent = _absent_programs({"live": live}, "")
    return {"address": address, "listens": os.path.exists(address), "live": live, "absent": absent}


def _foreign_runtime(kind: str, argv: List[str]) -> str:
    """k0s, k3s and RKE2 can be told to use a runtime that is not their own."""
    if kind not in ("k0s", "k3s", "rke2"):
        return ""
    config = f"/etc/rancher/{kind}/config.yaml"
    files = [config, *sorted(glob.glob(config + ".d/*.y*ml"))]
    if "--docker" in argv or kubelet.last_value("docker", files) == "true":
        return "cri-dockerd"
    flag = option(argv, "--cri-socket|--container-runtime-endpoint")
    return flag or kubelet.last_value("container-runtime-endpoint", files)


def _described(kind: str, binary: str, address: str, config: str, **more: object) -> Reply:
    live = daemons.live(kind, address)
    result: Reply = {"binary": binary, "address": address, "config": config, "live": live}
    # Unless `more` says what its files have, they are taken to agree with the daemon.
    return {**result, "configured": live, **more}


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
    in_flags = []
    if flags:
        in_flags.append("runtimes")
    if default:
        in_flags.append("default-runtime")
    more: Reply = {"configured": configured, "error": error, "in_flags": in_flags}
    more["uses_cgroupfs"] = _docker_uses_cgroupfs(" ".join([read(config) or "", *argv]))
    return _described(kind, argv[0], "/var/run/docker.sock", config, **more)


def _docker_uses_cgroupfs(settings: str) -> bool:
    """Unless it is told, Docker takes systemd's driver with version 2 of cgroups alone."""
    chosen = re.search(r"native\.cgroupdriver=(\w+)", settings)
    if chosen:
        return chosen.group(1) == "cgroupfs"
    return not os.path.exists("/sys/fs/cgroup/cgroup.controllers")


def _crio(argv: List[str], kind: str) -> Reply:
    folder = "/etc/crio/crio.conf.d"
    paths = ["/etc/crio/crio.conf", *sorted(filter(os.path.isfile, glob.glob(folder + "/*")))]
    configured = daemons.crio_handlers("\n".join(read(path) or "" for path in paths))
    config = folder + "/99-nvidia.toml"
    return _described(kind, argv[0], "/var/run/crio/crio.sock", config, configured=configured)


def _rancher(argv: List[str], kind: str) -> Reply:
    config = f"/etc/rancher/{kind}/config.yaml.d/99-provisioner.yaml"
    in_flags = ["default-runtime"] if option(argv, "--default-runtime") else []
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


SECTIONS = {"runtime": collect}
