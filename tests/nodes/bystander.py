"""Watches lab nodes from outside, through /proc, and plays their kubelets."""

import json
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from lab.host import LabError


def roots(fleet):
    """The root folder of each node that is running."""
    key, found = (fleet.folder / "id_ed25519.pub").read_text(), {}
    for process in psutil.process_iter(["name"]):
        root = Path(f"/proc/{process.pid}/root")
        with suppress(OSError):
            if (
                process.info["name"] == "systemd"
                and (root / "etc/lab/authorized_keys").read_text() == key
            ):
                found[(root / "etc/hostname").read_text().strip()] = root
    return found


def working_driver(root):
    """Its version, if the loaded module is that of the library."""
    with suppress(OSError):
        loaded = (root / "run/lab/module/nvidia/version").read_text().strip()
        if (root / f"usr/lib/libnvidia-ml.so.{loaded}").exists():
            return loaded
    return None


class Bystander(threading.Thread):
    def __init__(self, fleet, api):
        super().__init__(daemon=True)
        self.fleet, self.api, self._over = fleet, api, threading.Event()
        self.most_unavailable, self.broken_while_schedulable = 0, set()
        self._gpus = len(json.loads(fleet.sh("cat /etc/lab/hardware.json"))["gpus"])
        for name in fleet.lab.addresses:
            api.add_node(name, self._gpus)

    def __enter__(self):
        self._look()
        self.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        self.join()

    def run(self):
        while not self._over.wait(0.5):
            with suppress(LabError, OSError):
                self._look()

    def cordoned(self):
        items = self.api.get("/api/v1/nodes")["items"]
        return {item["metadata"]["name"] for item in items if item["spec"].get("unschedulable")}

    def _look(self):
        before, running = self.cordoned(), roots(self.fleet)
        working = {name for name, root in running.items() if working_driver(root)}
        broken, after = self.fleet.lab.addresses.keys() - working, self.cordoned()
        self.broken_while_schedulable |= broken - before - after
        self.most_unavailable = max(self.most_unavailable, len(broken | (before & after)))
        for item in self.api.get("/api/v1/nodes")["items"]:
            name, status = item["metadata"]["name"], item["status"]
            boot = (
                (running[name] / "run/lab/boot_id").read_text().strip() if name in working else ""
            )
            if status["nodeInfo"]["bootID"] != boot or not boot:
                ready = [{"type": "Ready", "status": str(name in running)}]
                gpus = {"nvidia.com/gpu": str(self._gpus if name in working else 0)}
                own = {"conditions": ready, "allocatable": gpus, "nodeInfo": {"bootID": boot}}
                self.api.patch(f"/api/v1/nodes/{name}", status=own)
