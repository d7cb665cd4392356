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

    def budget(self, fleet: int) -> int:
        """How many nodes may be out at once. A percentage rounds down, but never to nothing."""
        if isinstance(self.max_unavailable, int):
            return self.max_unavailable
        return max(1, fleet * int(self.max_unavailable.rstrip("%")) // 100)
