"""Build the DKMS module, and say why when that fails."""

import re

from ..detach import detached
from ..managers.base import build_log
from ..probe.kernel import module
from ..shell import Failure, Reply, run


def build(kernel: str, version: str, check: bool) -> Reply:
    def is_built() -> bool:
        return version in (module(kernel) or "").split()

    def work() -> Reply:
        # A module whose file was lost stays `installed` for DKMS, and needs --force.
        known = re.findall(r"(?m)^(nvidia[\w-]*/[\d.]+)[,:]", run(["dkms", "status"]).out)
        names = sorted({name for name in known if name.endswith("/" + version)})
        action = ["install", "--force", names[0]] if names else ["autoinstall"]
        done = run(["dkms", *action, "-k", kernel], 3600)
        if not is_built():
            cause = "\n".join(filter(None, [done.tail(5), build_log(done.out + done.err)]))
            raise Failure(f"DKMS built no {version} module for {kernel}:\n{cause}")
        return {"changed": True}

    if is_built():
        return {"changed": False}
    return {"changed": True} if check else detached(work)
