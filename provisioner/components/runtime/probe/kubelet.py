"""The running kubelet: where its runtime listens, and where its root is."""

import glob
import os
import re
from contextlib import suppress
from typing import List

from provisioner.remote.shell import Reply, read
from provisioner.remote.units import option

# MicroK8s's argument files name its folders by the snap's variables.
_SNAP = {"SNAP_COMMON": "/var/snap/microk8s/common", "SNAP_DATA": "/var/snap/microk8s/current"}


def collect() -> Reply:
    """The endpoint is empty for a kubelet that names none."""
    for path in glob.glob("/proc/[0-9]*/comm"):
        with suppress(OSError):
            # MicroK8s runs all of Kubernetes in one process, kubelite.
            if read(path) in ("kubelet\n", "kubelite\n"):
                return _described(os.path.dirname(path))
    return {}


def _described(process: str) -> Reply:
    root = process + "/root"
    argv = (read(process + "/cmdline") or "").split("\0")
    argument_file = option(argv, "--kubelet-args-file")
    if argument_file:
        text = re.sub(r"(?m)^\s*#.*|[\"']", "", read(root + argument_file) or "")
        argv += re.sub(r"\$\{?(\w+)\}?", lambda found: _SNAP.get(found.group(1), ""), text).split()
    config, folder = option(argv, "--config"), option(argv, "--config-dir")
    files = [root + config] if config else []
    if folder:
        files += sorted(glob.glob(f"{root}{folder}/*.conf"))
    named = option(argv, "--container-runtime-endpoint")
    return {
        "kubelet": named or last_value("containerRuntimeEndpoint", files),
        "kubelet_root": (option(argv, "--root-dir") or "/var/lib/kubelet").rstrip("/"),
    }


def last_value(key: str, files: List[str]) -> str:
    """A plain setting out of YAML or JSON files, the last winning. Nodes have no YAML parser."""
    text = "\n".join(read(path) or "" for path in files)
    text = re.sub(r"(?m)(^|\s)#.*", "", text)
    values = re.findall(rf"(?m)(?:^|[{{,])\s*\"?{key}\"?[ \t]*:[ \t]*[\"']?([\w:/.-]*)", text)
    return values[-1] if values else ""
