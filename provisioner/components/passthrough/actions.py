"""Write CDI specs for the loaded driver, and turn DCGM off."""

import os
from typing import List

from provisioner.components.passthrough import probe as passthrough
from provisioner.remote.shell import Reply, make_folder, must


def converge(specs: List[str], driver: str, units: List[str], check: bool) -> Reply:
    stale = [path for path in specs if passthrough.specs().get(path) != [driver]]
    running = [name for name in units if name in passthrough.dcgm()]
    if not check:
        if running:
            must(["systemctl", "disable", "--now", "--no-reload", *running], 300)
        for path in stale:
            make_folder(os.path.dirname(path))
            must(["nvidia-ctk", "cdi", "generate", "--output=" + path], 300)
    return {"changed": bool(stale or running)}
