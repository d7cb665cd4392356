"""A plugin's arguments are declared once, in its module's DOCUMENTATION."""

from functools import cache
from typing import Any

import yaml
from ansible.module_utils import basic

# PyYAML can be built without its C loader, which is ten times as fast.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@cache
def argument_spec(documentation: str) -> dict[str, Any]:
    options = yaml.load(documentation, _LOADER)["options"]
    return {
        name: {key: value for key, value in option.items() if key != "description"}
        for name, option in options.items()
    }


def check_and_refuse(documentation: str) -> None:
    """The whole of a module's `main`, which ansible-lint calls to check a task's arguments.

    Ansible itself runs the action plugin of the same name, and never sends the module to a node.
    """
    module = basic.AnsibleModule(argument_spec(documentation), supports_check_mode=True)
    module.fail_json(msg="this module only documents its action plugin, which does the work")
