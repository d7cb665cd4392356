"""The container runtime: its unit, its files, and what the running daemon has."""

import glob
import os
import re
from typing import Dict, List, Optional

from .. import cri, redact
from ..shell import Reply, read, run, tail
from .units import show

_OTHERS = ("docker", "crio", "k3s", "k3s-agent", "rke2-server", "rke2-agent")
_UNITS = [name + ".service" for name in ("containerd", "k0sworker", "k0scontroller", *_OTHERS)]
_PUBLIC = ("imports", "disabled_plugins", "default_runtime_name", "address")
_SECRET = re.compile("pass|token|secret|auth|credential", re.IGNORECASE)


def is_public(path: List[str]) -> bool:
    if "registry" in path or any(_SECRET.search(name) for name in path[-1:]):
        return False
    return "runtimes" in path[:4] or any(name in _PUBLIC for name in path[-1:])


def collect() -> Reply:
    units = show(_UNITS, "ExecStart")
    result: Reply = {"units": units}
    for name, unit in units.items():
        found = re.search(r"argv\[\]=(.*?) ; ", unit.pop("ExecStart", ""))
        argv = found.group(1).split() if found else []
        if not argv or unit["ActiveState"] != "active":
            continue
        if name == "containerd.service":
            result["containerd"] = dict(_containerd(argv), unit=name)
        elif name.startswith("k0s") and _has_own_containerd(name, argv):
            result["k0s"] = dict(_k0s(argv), unit=name)
    named = re.findall(r"/[\w./-]*/nvidia-container-runtime[\w.]*", repr(result))
    result["absent_binaries"] = sorted({path for path in named if not os.access(path, os.X_OK)})
    return result


def _has_own_containerd(unit: str, argv: List[str]) -> bool:
    works = any(re.fullmatch("--(enable-worker|single)(=true)?", word) for word in argv)
    return (works or unit == "k0sworker.service") and not _option(argv, "--cri-socket")


def _option(argv: List[str], names: str) -> Optional[str]:
    found = re.search(rf" (?:{names})[= ](\S+)", " ".join(argv))
    return found.group(1) if found else None


def _files(paths: List[str]) -> Dict[str, str]:
    texts = {path: read(path) for path in paths}
    return {path: redact.toml(t, is_public) for path, t in texts.items() if t is not None}


def _imports(path: str, text: str) -> List[str]:
    listed = re.search(r"(?ms)^\s*imports\s*=\s*\[(.*?)\]", text)
    patterns = re.findall(r"[\"'](.+?)[\"']", listed.group(1)) if listed else []
    folder = os.path.dirname(path)
    return [p for pattern in patterns for p in sorted(glob.glob(os.path.join(folder, pattern)))]


def dump_command(binary: str, config: str) -> List[str]:
    # containerd 1 refuses a named file that is absent, but not its default one.
    return [binary, *(["--config", config] if os.path.exists(config) else []), "config", "dump"]


def complaint(text: str) -> str:
    """containerd's last words, without the values that it may quote."""
    return re.sub(r"\"[^\"]*\"|'[^']*'|`[^`]*`", '"..."', redact.urls(tail(text, 1)))


def _containerd(argv: List[str]) -> Reply:
    config = _option(argv, "--config|-c") or "/etc/containerd/config.toml"
    files: Dict[str, str] = {}
    pending = [config]
    for path in pending:  # grows, in the order in which containerd loads the files
        if path not in files:
            files.update(_files([path]))
            pending += _imports(path, files.get(path, ""))
    dump = run(dump_command(argv[0], config))
    effective = redact.toml(dump.out, is_public) if dump.rc == 0 else None
    listed = re.search(
        r"\[(?:grpc|\S*server\.v1\.grpc.)\][^[]*?\n\s*address = .([^'\"]+)", effective or ""
    )
    address = _option(argv, "--address|-a") or (listed and listed.group(1))
    return dict(
        # The first Status call makes containerd write its own id, so a bare node is not asked.
        _daemon(argv[0], address or "/run/containerd/containerd.sock", ".nvidia]" in dump.out),
        version=run([argv[0], "--version"]).out,
        config=config,
        files=list(files.items()),
        dump=effective,
        error=complaint(dump.err) if dump.rc else "",
    )


def _k0s(argv: List[str]) -> Reply:
    config = "/etc/k0s/containerd.toml"
    data = _option(argv, "--data-dir") or "/var/lib/k0s"
    return dict(
        _daemon(data + "/bin/containerd", "/run/k0s/containerd.sock", True),
        version=run([argv[0], "version"]).out,
        config=config,
        files=list(_files(sorted(glob.glob("/etc/k0s/containerd.d/*.toml"))).items()),
        managed=(read(config) or "# k0s_managed=true").startswith("# k0s_managed=true"),
    )


def _daemon(binary: str, address: str, ask: bool) -> Reply:
    return {"binary": binary, "address": address, "live": live(address) if ask else None}


def live(address: str) -> Optional[Reply]:
    answer = cri.handlers(address)
    for options in answer["options"].values() if answer else ():
        options.update({name: redact.HIDDEN for name in options if _SECRET.search(name)})
    return answer
