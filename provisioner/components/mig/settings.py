"""The setting `mig`, whose entries are those of the cluster's layouts."""

from typing import Annotated, Any

from pydantic import PlainSerializer

from provisioner.components.kubernetes.settings import MigEntry


def _as_written(entries: tuple[MigEntry, ...]) -> list[dict[str, Any]]:
    """With mig-parted's keys, for `validate` to show."""
    return [entry.model_dump(mode="json", by_alias=True, exclude_none=True) for entry in entries]


MigEntries = Annotated[tuple[MigEntry, ...], PlainSerializer(_as_written)]
