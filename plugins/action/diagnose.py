"""Run DCGM's diagnostics, and wait a while for their outcome."""

from ..modules.diagnose import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.components.diagnostics.actions.run import diagnose

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(diagnose)
    effect = "run `dcgmi diag`, and record its result"
