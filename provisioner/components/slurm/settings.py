"""The settings of a node that is under Slurm."""

from typing import Annotated

from pydantic import Field

from provisioner.model import values
from provisioner.model.section import Section

Via = Annotated[str, values.matching(r"node|local|[\w.-]+@\w[\w.-]*", "node, local or USER@HOST")]
NodeName = Annotated[str, values.matching(r"\w[\w.-]*", "the name of one node in slurm.conf")]


class Slurm(Section):
    """Has the node drained in Slurm before it is disrupted."""

    via: Via = Field(
        default="node",
        description=(
            "Where `scontrol` runs: on the `node`, on the `local` machine, or over SSH as "
            "`USER@HOST`."
        ),
    )
    node_name: NodeName | None = Field(
        default=None,
        description="The node's name in Slurm. The default is its name here, up to the first dot.",
    )
