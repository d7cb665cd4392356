"""A node's Kubernetes settings. Those of the whole cluster are in cluster_settings.py."""

import re
from typing import Annotated, Any

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    WithJsonSchema,
)

from provisioner.catalog import taints
from provisioner.components.kubernetes.names import LABEL, LayoutName, LongName
from provisioner.model.section import Section

_TAINT_KEY = rf"({LABEL}(\.{LABEL})*/)?[A-Za-z0-9]([\w.-]{{0,61}}[A-Za-z0-9])?"


def _taint_choice(value: Any) -> bool | tuple[str, ...]:
    if not isinstance(value, list | tuple):
        try:
            return TypeAdapter(bool).validate_python(value)
        except ValueError:
            raise ValueError("must be true, false or a list of taints' keys") from None
    for key in value:
        if not isinstance(key, str) or not re.fullmatch(_TAINT_KEY, key, re.ASCII):
            raise ValueError("must list keys such as nvidia.com/gpu, with no value or effect")
        if key.startswith(taints.KUBERNETES_PREFIX):
            raise ValueError(f"cannot list {taints.KUBERNETES_PREFIX}*, which Kubernetes manages")
    return tuple(map(str, value))


TaintChoice = Annotated[
    bool | tuple[str, ...],
    PlainValidator(_taint_choice),
    PlainSerializer(lambda choice: choice),
    WithJsonSchema(
        {
            "title": "Boolean or list",
            "type": ["boolean", "array"],
            "items": {"type": ["string", "number"]},
        }
    ),
]


class Kubernetes(Section):
    """The node's place in the Kubernetes cluster."""

    node_name: LongName | None = Field(
        default=None,
        description=(
            "The name of the node's Node object. The default is the node's name, in lower case."
        ),
    )
    exclude: bool = Field(
        default=False,
        description="Whether to keep the GPU Operator and the VRAM plugin off the node.",
    )
    remove_taints: TaintChoice = Field(
        default=False,
        description=(
            "Which taints to remove from the node. A list names their keys. `true` removes all "
            "NoSchedule and NoExecute taints but those of roles and of other controllers. See "
            "docs/platforms.md#taints."
        ),
    )
    mig_layout: LayoutName | None = Field(
        default=None,
        description=(
            "The name of the node's MIG layout: one of `cluster.mig_layouts`, or one of the GPU "
            "Operator's stock layouts."
        ),
    )
