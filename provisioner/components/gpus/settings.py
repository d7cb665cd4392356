"""What the inventory expects of the GPUs."""

from typing import Annotated

from pydantic import Field

from provisioner.model import values
from provisioner.model.section import Section


class Gpus(Section):
    count: Annotated[int, Field(ge=1)] | None = None
    model: values.Words | None = None
    min_cuda: values.Decimal | None = None
    min_compute_capability: values.Decimal | None = None
    peer_to_peer: bool = False
