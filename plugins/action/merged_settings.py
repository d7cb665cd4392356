"""Set keys in a TOML or JSON file that others own."""

from ..modules.merged_settings import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.merge_action import MergeAction

from provisioner.remote.files import replace

main = argument_check(DOCUMENTATION)


class ActionModule(MergeAction):
    documentation = DOCUMENTATION
    function = staticmethod(replace)
