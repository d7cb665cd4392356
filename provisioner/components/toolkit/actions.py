"""Write CDI specs for the loaded driver."""

import os
from typing import List

from provisioner.components.passthrough.probe import specs
from provisioner.remote.shell import Reply, change, make_folder, must


def write_cdi_specs(paths: List[str], driver: str, check: bool, force: bool = False) -> Reply:
    present = specs()
    stale = [path for path in paths if force or present.get(path) != [driver]]

    def work() -> None:
        for path in stale:
            make_folder(os.path.dirname(path))
            must(["nvidia-ctk", "cdi", "generate", "--output=" + path], 300)

    return change([f"~ {path}, for driver {driver}" for path in stale], check, work)
