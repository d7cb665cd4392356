#!/usr/bin/python3 -B
"""k3s or RKE2, as far as containerd goes: a real one, configured anew at each start.

`k3s.py install k3s` or `k3s.py install rke2` makes the node an agent.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from k0s import OLD_TABLE, as_toml


def agent(name: str) -> None:
    runc = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}
    runtimes = {"runc": runc}
    if binary := shutil.which("nvidia-container-runtime"):
        runtimes["nvidia"] = {**runc, "options": {"SystemdCgroup": True, "BinaryName": binary}}
    default = ""
    for path in sorted(Path(f"/etc/rancher/{name}/config.yaml.d").glob("*.yaml")):
        default = json.loads(path.read_text()).get("default-runtime", default)
    if default and default not in runtimes.keys() - {"runc"}:
        sys.exit(f"default runtime {default} was not found")
    section = {"default_runtime_name": default or "runc", "runtimes": runtimes}
    config = Path(f"/var/lib/rancher/{name}/agent/etc/containerd/config.toml")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(as_toml({"version": 2, "plugins": {OLD_TABLE: {"containerd": section}}}))
    places = ["--root=/run/k3s/root", "--state=/run/k3s/containerd", f"--config={config}"]
    os.execvp("containerd", ["containerd", *places, "-a", "/run/k3s/containerd/containerd.sock"])


if __name__ == "__main__":
    if sys.argv[1] == "install":
        unit = f"{sys.argv[2]}-agent.service"
        start = f"[Service]\nExecStart={__file__} agent {sys.argv[2]}\n"
        Path("/etc/systemd/system", unit).write_text(start)
        subprocess.run(["systemctl", "start", unit], check=True)
    else:
        agent(sys.argv[2])
