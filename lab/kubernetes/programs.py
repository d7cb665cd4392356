"""Find Kubernetes' programs. `python -m lab.kubernetes.programs` installs them."""

import os
import shutil
import sys
from pathlib import Path

from lab.host import run, say

INSTALLED = Path(sys.prefix, "kubernetes")
_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm")
_PACKAGES = (
    *("kubernetes-server=1.34.3", "kubernetes-client=1.34.3"),
    *("etcd=3.4.16", "kubernetes-helm=4.1.3"),
)


def search_path() -> str:
    return f"{INSTALLED / 'bin'}:{os.environ['PATH']}"


def unmet_need() -> str | None:
    absent = ", ".join(name for name in _PROGRAMS if not shutil.which(name, path=search_path()))
    advice = "put them on PATH, or install micromamba and run `make setup`"
    return f"{absent} not found: {advice}" if absent else None


if __name__ == "__main__" and (need := unmet_need()):
    if shutil.which("micromamba"):
        run("micromamba", "create", "-y", "-p", INSTALLED, "-c", "conda-forge", *_PACKAGES)
    else:
        say(f"the cluster tests will skip: {need}")
