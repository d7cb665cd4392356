"""The settings of a registration with Red Hat."""

from typing import Annotated

from pydantic import Field

from provisioner.model import values
from provisioner.model.secrets import Secret
from provisioner.model.section import NotIntent, Section


class Rhel(Section):
    """How RHEL is registered. Other systems ignore it. See docs/red-hat.md#registering-rhel."""

    org: Annotated[values.OneLine | None, NotIntent] = Field(
        default=None,
        description=(
            "The Red Hat organization to register the node with. It is required with an "
            "activation key."
        ),
    )
    activation_key: Annotated[Secret | None, NotIntent] = Field(
        default=None,
        description="The activation key to register the node with.",
    )
    username: Annotated[values.OneLine | None, NotIntent] = Field(
        default=None,
        description="The Red Hat login to register the node with, in place of an activation key.",
    )
    password: Annotated[Secret | None, NotIntent] = Field(
        default=None,
        description="The password of the Red Hat login.",
    )
    release: values.MinorRelease | None = Field(
        default=None,
        description='The minor release to lock the subscription to, such as `"9.6"`.',
    )
