"""containerd's files and effective configuration, plain or as k0s runs it."""

import glob
import os
import re
from typing import Dict, List, Optional

from provisioner.components.runtime.probe.daemons import SECRET, live
from provisioner.remote import redact
from provisioner.remote.shell import Reply, read, run, tail
from provisioner.remote.units import option

_PUBLIC = ("imports", "disabled_plugins", "default_runtime_name", "address", "enable_cdi")
# Without its garbage collector and its threads, a short command of containerd costs a quarter less.
_SHORT_LIVED = {"GOGC": "off", "GOMAXPROCS": "1"}


def is_public(path: List[str]) -> bool:
    """Whether the value at this key path may leave the node."""
    name = path[-1] if path else ""
    if "registry" in path or SECRET.search(name):
        return False
    return "runtimes" in path[:4] or name in _PUBLIC


def _files(paths: List[str]) -> Dict[str, str]:
    texts = {path: read(path) for path in paths}
    return {path: redact.toml(t, is_public) for path, t in texts.items() if t is not None}


def _imports(path: str, text: str) -> List[str]:
    listed = re.search(r"(?ms)^\s*imports\s*=\s*\[(.*?)\]", text)
    patterns = re.findall(r"[\"'](.+?)[\"']", listed.group(1)) if listed else []
    folder = os.path.dirname(path)
    return [p for pattern in patterns for p in sorted(glob.glob(os.path.join(folder, pattern)))]


def dump_command(binary: str, config: str) -> List[str]:
    # The daemon runs without its file, but `config dump` may refuse to.
    if not os.path.exists(config):
        return [binary, "config", "default"]
    return [binary, "--config", config, "config", "dump"]


def complaint(text: str) -> str:
    """The last line of containerd's errors, without the values that it may quote."""
    return re.sub(r"\"[^\"]*\"|'[^']*'|`[^`]*`", '"..."', redact.urls(tail(text, 1)))


def plain(argv: List[str], kind: str) -> Reply:
    config = option(argv, "--config|-c") or "/etc/containerd/config.toml"
    files: Dict[str, str] = {}
    pending = [config]
    for path in pending:  # grows, in the order in which containerd loads the files
        if path not in files:
            files.update(_files([path]))
            pending += _imports(path, files.get(path, ""))
    dump = run(dump_command(argv[0], config), env=_SHORT_LIVED)
    effective = redact.toml(dump.out, is_public) if dump.rc == 0 else None
    listed = re.search(
        r"\[(?:grpc|\S*server\.v1\.grpc.)\][^[]*?\n\s*address = .([^'\"]+)", effective or ""
    )
    default_address = listed.group(1) if listed else "/run/containerd/containerd.sock"
    address = option(argv, "--address|-a") or default_address
    has_id = os.path.exists("/var/lib/containerd/io.containerd.grpc.v1.introspection/uuid")
    # The first Status call makes containerd write its own id, so a bare node is not asked.
    may_ask = has_id or ".nvidia]" in dump.out
    return dict(
        _daemon(argv[0], address, may_ask),
        version=run([argv[0], "--version"], env=_SHORT_LIVED).out,
        config=config,
        files=list(files.items()),
        dump=effective,
        error=complaint(dump.err) if dump.rc else "",
    )


def k0s(argv: List[str], kind: str) -> Reply:
    config = "/etc/k0s/containerd.toml"
    data = option(argv, "--data-dir") or "/var/lib/k0s"
    return dict(
        _daemon(data + "/bin/containerd", "/run/k0s/containerd.sock", True),
        version=run([argv[0], "version"]).out,
        config=config,
        files=list(_files(sorted(glob.glob("/etc/k0s/containerd.d/*.toml"))).items()),
        managed=is_managed_by_k0s(read(config)),
    )


def is_managed_by_k0s(config: Optional[str]) -> bool:
    """k0s takes its marker on any line. Releases 1.27 to 1.29 write it on the second."""
    return not config or "# k0s_managed=true" in config.splitlines()


def _daemon(binary: str, address: str, ask: bool) -> Reply:
    return {
        "binary": binary,
        "address": address,
        "live": live("containerd", address) if ask else None,
    }
