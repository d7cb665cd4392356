"""What the driver role can be asked to do about the extras, beside the transaction."""

from dataclasses import dataclass

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class RecordExtras(Fix):
    role = "driver"
    step = "record_extras"
    # A run that is cut off must leave no package that nobody owns.
    runs_first = True
    added: dict[str, list[str]]

    def summary(self) -> str:
        return "record which of the driver's extras are ours"
