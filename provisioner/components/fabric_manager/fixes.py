"""What the fabric_manager role can be asked to do."""

import posixpath
from dataclasses import dataclass
from typing import Any

from provisioner.components.fabric_manager.probe import SOCKET
from provisioner.model.fix import Fix, file_diff


@dataclass(frozen=True)
class ConfigureFabric(Fix):
    role = "fabric_manager"
    step = "configure_fabric"
    settings: dict[str, str]
    nvlink5: bool
    start: bool  # it cannot start before the driver is loaded
    reset: bool

    @property
    def socket_folder(self) -> str | None:
        """Empty if the socket is to go. None if whatever the file says of one is to stay."""
        socket = self.settings.get(SOCKET)
        return None if socket is None else posixpath.dirname(socket)

    @property
    def can_disturb_jobs(self) -> bool:
        return self.start

    def variables(self) -> dict[str, Any]:
        return super().variables() | {"socket_folder": self.socket_folder}

    def summary(self) -> str:
        verb = "configure and start" if self.start else "configure"
        if self.reset:
            return f"{verb} Fabric Manager, with a reset of the GPUs"
        return f"{verb} Fabric Manager"

    def diff(self) -> list[str]:
        return file_diff("fabricmanager.cfg", [f"{k}={v}" for k, v in self.settings.items()])
