"""What the persistence role can be asked to do."""

from dataclasses import dataclass

from provisioner.model.fix import Fix, file_diff


@dataclass(frozen=True)
class SetPersistence(Fix):
    role = "persistence"
    step = "set_persistence"
    command: str
    mode: str  # as nvidia-smi prints it
    enable: bool
    reload: bool

    def summary(self) -> str:
        state = "on" if self.mode == "Enabled" else "off"
        return f"have nvidia-persistenced run with persistence mode {state}"

    def diff(self) -> list[str]:
        return file_diff("nvidia-persistenced.service, in a drop-in", [f"ExecStart={self.command}"])
