"""A role's variables, as the node that they describe.

This needs all of the package `provisioner`, which a rendered pass neither has nor uses.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleValueOmittedError
from ansible.utils.display import Display

from .node_action import NodeAction

from provisioner.collection import settings
from provisioner.components import private
from provisioner.model.secrets import SecretError, with_secrets_replaced


class RoleSettings:
    def __init__(self, action: NodeAction, role: str) -> None:
        self._action = action
        name, folder = action.variables["inventory_hostname"], action.variables["playbook_dir"]
        with _as_failure():
            settings.refuse_misspellings(role, action.variables, self._lookup)
            for warning in settings.ignored_variables(role, action.variables, self._lookup):
                Display().warning(warning)
            self.options = settings.read_options(self._lookup)
            self.node = settings.read_node(role, str(name), Path(folder), self._lookup)

    def private_groups(self, names: Sequence[str]) -> dict[str, Any]:
        with _as_failure():
            groups = private.settings(self.node, names)
            return dict(with_secrets_replaced(groups, lambda secret: secret.read()))

    def _lookup(self, name: str) -> Any:
        try:
            value = self._action.variable(name)
        except AnsibleValueOmittedError:
            return None
        # Ansible's tagged strings become plain ones, and a date becomes the text that was typed.
        return json.loads(json.dumps(value, default=str))


@contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except (settings.SettingsError, SecretError) as error:
        raise AnsibleActionFail(str(error)) from None
