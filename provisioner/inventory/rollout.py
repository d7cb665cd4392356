"""The settings of a rollout."""

from typing import Annotated, Literal

from pydantic import Field

from provisioner.inventory import values
from provisioner.inventory.section import Section
from provisioner.inventory.values import Lowered


class Rollout(Section):
    allow: Annotated[Literal["safe", "restart", "reboot"], Lowered] = "safe"
    max_unavailable: values.Budget = 1
    max_failures: Annotated[int, Field(ge=0)] = 0
