"""The settings of `nodes_from`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainValidator, ValidationInfo

from provisioner.model import values
from provisioner.model.section import Section


@dataclass(frozen=True)
class Sources:
    paths: tuple[Path, ...]  # absolute, in the order of merging
    folder: Path  # that of the file that names them, where Ansible is run


def _sources(value: Any, info: ValidationInfo) -> Sources:
    names = value if isinstance(value, list) else [value]
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError("must be the path of an Ansible inventory source, or a list of such paths")
    paths = tuple(Path(values.local_path(name, info)) for name in names)
    return Sources(paths, (info.context or {}).get("folder", Path.cwd()))


_Sources = Annotated[Sources, PlainValidator(_sources, json_schema_input_type=str | list[str])]


class NodesFrom(Section):
    """Hosts that are read from Ansible's inventory on every run. See docs/sources.md."""

    ansible: _Sources | None = Field(
        default=None,
        description=(
            "The path of an Ansible inventory source: a file, a folder, a script or a plugin's "
            "file. The sources of a list are merged in order. It is required."
        ),
    )
    limit: values.OneLine | None = Field(
        default=None,
        description=(
            "Take only the hosts that match this pattern of Ansible's, such as `gpu:!retired`. "
            "The default is every host."
        ),
    )
    timeout: values.Duration = Field(
        default="5m",
        description="How long the source may take to answer.",
    )
