"""What the driver role can be asked to do about the module's options."""

from dataclasses import dataclass

from provisioner.components.driver_options.actions import lines_for
from provisioner.components.driver_options.probe import OUR_FILE
from provisioner.model.fix import Fix, file_diff


@dataclass(frozen=True)
class SetOptions(Fix):
    role = "driver"
    step = "set_options"
    # A module that is installed in the same pass can load at any moment.
    runs_first = True
    options: dict[str, str]
    release: str  # of the kernel whose initramfs gets a copy

    def summary(self) -> str:
        if self.options:
            return "write the module's options, and rebuild the initramfs"
        return "remove our options for the module, and rebuild the initramfs"

    def diff(self) -> list[str]:
        return file_diff(OUR_FILE, lines_for(self.options)) if self.options else [f"- {OUR_FILE}"]
