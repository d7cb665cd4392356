#!/usr/bin/python3 -B
"""k0s, as far as containerd goes: it supervises a real one, and bounces it when drop-ins change.

`k0s.py install VERSION` makes the node a worker of that release.
"""

import json
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

DROP_INS = Path("/etc/k0s/containerd.d")
CONFIG = Path("/etc/k0s/containerd.toml")
VERSION = Path("/etc/lab/k0s-version")
CONTAINERD = Path("/var/lib/k0s/bin/containerd")
OLD_TABLE = "io.containerd.grpc.v1.cri"
HEADER = "# k0s_managed=true\n"


def merged(base: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: merged(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in patch.items()
    }


def as_toml(table: dict[str, Any], path: tuple[str, ...] = ()) -> str:
    text = f"[{'.'.join(map(json.dumps, path))}]\n" if path else ""
    text += "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items() if not isinstance(v, dict))
    return text + "".join(as_toml(v, (*path, k)) for k, v in table.items() if isinstance(v, dict))


def write_config() -> None:
    drop_ins = [tomllib.loads(path.read_text()) for path in sorted(DROP_INS.glob("*.toml"))]
    if int(VERSION.read_text().split(".")[1]) >= 36:
        for drop_in in drop_ins:
            if drop_in.get("version", 3) != 3 or OLD_TABLE in drop_in.get("plugins", {}):
                sys.exit("pre-flight checks failed: unsupported containerd configuration version")
        CONFIG.write_text(f'{HEADER}version = 3\nimports = ["{DROP_INS}/*.toml"]\n')
        return
    runtimes = {"runc": {"runtime_type": "io.containerd.runc.v2"}}
    config = {"version": 2, "plugins": {OLD_TABLE: {"containerd": {"runtimes": runtimes}}}}
    for drop_in in drop_ins:
        if OLD_TABLE in drop_in.get("plugins", {}):
            config = merged(config, drop_in)
    Path("/run/k0s/containerd-cri.toml").write_text(as_toml(config))
    CONFIG.write_text(f'{HEADER}version = 2\nimports = ["/run/k0s/containerd-cri.toml"]\n')


def listing() -> dict[Path, float]:
    return {path: path.stat().st_ctime for path in [DROP_INS, *DROP_INS.glob("*.toml")]}


def worker() -> None:
    Path("/run/k0s").mkdir(exist_ok=True)
    while True:
        seen = listing()
        write_config()
        places = ["--root=/run/k0s/root", "--state=/run/k0s/containerd", f"--config={CONFIG}"]
        with subprocess.Popen([CONTAINERD, *places, "--address=/run/k0s/containerd.sock"]) as child:
            while listing() == seen and child.poll() is None:
                time.sleep(0.2)
            time.sleep(3)
            child.terminate()


def install(version: str) -> None:
    VERSION.write_text(version)
    DROP_INS.mkdir(parents=True, exist_ok=True)
    CONTAINERD.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["systemctl", "stop", "k0sworker"], capture_output=True)
    shutil.copy(shutil.which("containerd") or "containerd", CONTAINERD)
    Path("/usr/local/bin/k0s").unlink(missing_ok=True)
    Path("/usr/local/bin/k0s").symlink_to(__file__)
    Path("/etc/systemd/system/k0sworker.service").write_text(
        "[Service]\nExecStart=/usr/local/bin/k0s worker --token-file=/etc/k0s/token\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    subprocess.run(["systemctl", "enable", "--now", "k0sworker"], check=True)


if __name__ == "__main__":
    if sys.argv[1] == "version":
        print(f"v{VERSION.read_text()}+k0s.0")
    elif sys.argv[1] == "install":
        install(sys.argv[2])
    else:
        worker()
