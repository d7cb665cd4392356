"""The settings of a node that is under Slurm."""

from typing import Annotated

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from provisioner.model import values
from provisioner.model.section import Section

Via = Annotated[str, values.matching(r"node|local|\w[\w.-]*@\w[\w.-]*", "node, local or USER@HOST")]
NodeName = Annotated[str, values.matching(r"\w[\w.-]*", "the name of one node in slurm.conf")]
ClusterName = Annotated[str, values.matching(r"\w[\w.-]*", "a name, such as hopper")]
AbsolutePath = Annotated[str, values.matching(r"/[\w./+@-]+", "an absolute path, without spaces")]
_SWITCH = TypeAdapter(bool)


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
    cluster: ClusterName | None = Field(
        default=None,
        description=(
            "Any name for the node's Slurm cluster, to tell two apart that are reached in the "
            "same way. It is not passed to Slurm."
        ),
    )
    bin_folder: AbsolutePath | None = Field(
        default=None,
        description="The folder that has `scontrol` and `squeue`, if they are not on the `PATH`.",
    )
    conf_file: AbsolutePath | None = Field(
        default=None,
        description="The `SLURM_CONF` that `scontrol` needs, if it finds none by itself.",
    )
    timeout: values.Duration = Field(
        default="10m",
        description=(
            "How long slurmd may take to register after a change, and how long slurmctld may be "
            "silent when the node is to be resumed."
        ),
    )

    def name_of(self, inventory_name: str) -> str:
        return self.node_name or inventory_name.partition(".")[0]

    @property
    def cluster_key(self) -> tuple[str | None, ...]:
        """Nodes for which this is equal are in one cluster."""
        return (self.cluster,) if self.cluster else (None, self.via, self.conf_file)


def _section_or_off(written: object) -> object:
    """A bare heading and `true` are the section with its defaults, and `false` is no section."""
    if written is None:
        return {}
    if isinstance(written, dict | Slurm):
        return written
    try:
        return {} if _SWITCH.validate_python(written) else None
    except ValidationError:
        raise ValueError("must be true, false, or settings such as {via: node}") from None


SlurmOrOff = Annotated[Slurm | None, BeforeValidator(_section_or_off)]
