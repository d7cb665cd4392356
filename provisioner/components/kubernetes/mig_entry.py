"""One entry of a MIG layout, for the cluster's layouts and a host's alike."""

import re
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from provisioner.catalog import mig
from provisioner.model.section import Section
from provisioner.model.values import matching


def _devices(value: Any) -> str | tuple[int, ...]:
    if value == "all":
        return "all"
    items = value if isinstance(value, list | tuple) else ()
    if not items or not all(re.fullmatch(r"[0-9]{1,2}", str(item)) for item in items):
        raise ValueError("must be all, or a list of GPU indices such as [0, 1]")
    return tuple(map(int, items))


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Profile = Annotated[str, matching(mig.PROFILE, "a MIG profile such as 3g.40gb")]
DeviceId = Annotated[str, matching(r"0x[0-9A-Fa-f]{8}", "a device id such as 0x20B510DE")]
DeviceFilter = Annotated[
    tuple[DeviceId, ...],
    BeforeValidator(_as_list),
    WithJsonSchema({"type": ["array", "string"], "items": {"type": ["string", "number"]}}),
]
Devices = Annotated[
    str | tuple[int, ...],
    PlainValidator(_devices, json_schema_input_type=str | list[int]),
    PlainSerializer(lambda devices: devices),
]


class MigEntry(Section):
    """How some of a node's GPUs are partitioned, in mig-parted's format."""

    devices: Devices = Field(
        description="The GPUs that the entry is for: `all`, or a list of indices such as `[0, 1]`.",
    )
    enabled: bool = Field(
        alias="mig-enabled",
        description="Whether these GPUs are in MIG mode.",
    )
    instances: dict[Profile, Annotated[int, Field(ge=0)]] | None = Field(
        default=None,
        alias="mig-devices",
        description="How many instances of each profile a GPU has, such as `{3g.40gb: 2}`.",
    )
    only: DeviceFilter | None = Field(
        default=None,
        alias="device-filter",
        description="Limits the entry to GPUs with these PCI device ids, such as `0x20B510DE`.",
    )

    @model_validator(mode="after")
    def _check_instances_match_mode(self) -> "MigEntry":
        if self.enabled and self.instances is None:
            raise ValueError("needs mig-devices with mig-enabled: true; {} is allowed")
        if self.instances and not (self.enabled and any(self.instances.values())):
            raise ValueError("has mig-devices, which need mig-enabled: true and a count above 0")
        return self

    def indices(self, count: int | None) -> tuple[int, ...]:
        """The GPUs that the entry is for, on a node that has `count` of them."""
        if isinstance(self.devices, str):
            return tuple(range(count or 0))
        return self.devices
