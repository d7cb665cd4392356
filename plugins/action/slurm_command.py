"""Run one of Slurm's commands on the node."""

from ..modules.slurm_command import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.components.slurm.actions import run_command

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(run_command)
    effect = "run a command of Slurm's"
