"""A plugin's arguments are declared once, in its module's DOCUMENTATION."""

from collections.abc import Callable
from functools import cache
from typing import Any

import yaml
from ansible.module_utils import basic

# A rendered folder has only the node's code beside the plugins, and so not model/yaml_loader.py.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@cache
def argument_spec(documentation: str) -> dict[str, Any]:
    return _as_spec(yaml.load(documentation, _LOADER)["options"])


def _as_spec(options: dict[str, Any]) -> dict[str, Any]:
    for option in options.values():
        del option["description"]
        if "suboptions" in option:
            option["options"] = _as_spec(option.pop("suboptions"))
    return options


def argument_check(documentation: str) -> Callable[[], object]:
    """A plugin's `main`. Only ansible-lint calls it, to check the arguments of a task."""
    return lambda: basic.AnsibleModule(argument_spec(documentation))
