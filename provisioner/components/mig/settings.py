"""The setting `mig`, whose entries are those of the cluster's layouts."""

from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer

from provisioner.components.kubernetes.mig_entry import MigEntry


def _as_written(entries: tuple[MigEntry, ...]) -> list[dict[str, Any]]:
    """With mig-parted's keys, for `validate` to show."""
    return [entry.model_dump(mode="json", by_alias=True, exclude_none=True) for entry in entries]


def _require_list(value: Any) -> Any:
    """People write a stock layout's name here, or paste a whole file of mig-parted's."""
    if not isinstance(value, list | tuple):
        raise ValueError(
            "must be a list of mig-parted's entries, such as "
            "[{devices: all, mig-enabled: true, mig-devices: {1g.10gb: 7}}]"
        )
    return value


MigEntries = Annotated[
    tuple[MigEntry, ...], BeforeValidator(_require_list), PlainSerializer(_as_written)
]
