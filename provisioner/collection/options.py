"""The variables that every role takes, beside the settings of its component."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from provisioner.model.values import Lowered

PREFIX = "provisioner_"


class Options(BaseModel):
    """Each field is the variable of its name with `PREFIX` in front."""

    allow: Annotated[Literal["safe", "restart", "reboot"], Lowered] = Field(
        default="safe",
        description="The most that the role may disrupt. If more is needed, it does what it may, "
        "and then fails.",
    )
    ignore_busy: bool = Field(
        default=False, description="Whether to disrupt a node even while its GPUs are in use."
    )
    no_rollback: bool = Field(
        default=False,
        description="Whether to replace packages that no repository offers any more, so that "
        "there is no way back.",
    )
    settings: dict[str, Any] = Field(
        default={},
        description="The node's settings, as an inventory of the command would give them. A "
        "secret may be the value itself, and a relative path starts at the playbook's folder.",
    )
    defaults: dict[str, Any] = Field(
        default={},
        description="The same, for what all nodes share, such as mirrors and a proxy. "
        "`provisioner_settings` is laid over it, key by key.",
    )
    sandbox: Annotated[Literal["none", "kubevirt"], Lowered] = Field(
        default="none",
        description="The setting `cluster.sandbox`. With `kubevirt`, the node's GPUs go to "
        "virtual machines.",
    )
