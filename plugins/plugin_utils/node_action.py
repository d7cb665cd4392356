"""The base of the action plugins: check the arguments, and pipe a function's call to the node."""

import json
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, ClassVar

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from .declared import argument_spec

from provisioner.remote import bundle

Result = dict[str, Any]

bundle.modules()  # read once, before Ansible forks a worker for each node


class NodeAction(ActionBase):  # type: ignore[misc]
    """The base of plugins that only read, and so also run in check mode."""

    documentation: ClassVar[str]
    function: ClassVar[Callable[..., Result]]  # its parameters are the plugin's arguments
    # Further parameters, which may hold secrets. See provisioner/components/private.py.
    private: ClassVar[tuple[str, ...]] = ()

    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        _, checked = self.validate_argument_spec(argument_spec(self.documentation))
        # Ansible's tagged strings become plain ones.
        result = self.act(json.loads(json.dumps(checked)))
        lines = result.pop("diff", None)
        if lines and self._task.diff:
            result["diff"] = {"prepared": "\n".join(lines)}
        return result

    def act(self, arguments: dict[str, Any]) -> Result:
        return self.call(self.function, arguments | self.private_groups(self.private))

    def variable(self, name: str, default: Any = None) -> Any:
        return self._templar.template(self.variables.get(name, default))

    def private_groups(self, names: Sequence[str]) -> dict[str, Any]:
        """Read here, a password is never a task's argument, so no event or log can hold it."""
        plan = self.variables.get("provisioner_plan", {})
        if names and plan.get("role") and plan.get("changes"):
            from .role_settings import RoleSettings  # only a role's own run has all that it needs

            return RoleSettings(self, plan["role"]).private_groups(names)
        return {name: self.variable(f"provisioner_{name}", {}) for name in names}

    def call(
        self,
        function: Callable[..., Result],
        arguments: dict[str, Any],
        token: str = "",
        only_if_idle: bool = False,
    ) -> Result:
        script = bundle.script(function, arguments, token, only_if_idle)
        done = self._low_level_execute_command(bundle.COMMAND, in_data=script.encode())
        reply = bundle.reply(done["stdout"])
        if reply is None:
            # Standard output is not shown: a reply that was cut short may hold a file's secrets.
            cause = done["stderr"].strip()[-600:] or f"exit code {done['rc']}"
            raise AnsibleActionFail(f"the node gave no reply: {cause}")
        return reply


class ChangeAction(NodeAction):
    """Its function takes `check`. In a run of the command, it acts only under that run's lock."""

    def act(self, arguments: dict[str, Any]) -> Result:
        return self.change(self.function, arguments | self.private_groups(self.private))

    def change(self, function: Callable[..., Result], arguments: dict[str, Any]) -> Result:
        arguments = arguments | {"check": bool(self._task.check_mode)}
        return self.call(function, arguments, self.token, self.only_if_idle)

    @property
    def only_if_idle(self) -> bool:
        """Whether the step that this task belongs to is permitted only while no job has a GPU."""
        # A step's tasks are in the file that is named after it. The path ends in `:LINE`.
        step = PurePath(self._task.get_path().rpartition(":")[0]).stem
        guarded = self.variables.get("provisioner_plan", {}).get("only_if_idle", ())
        return step in guarded and not self._task.check_mode

    @property
    def token(self) -> str:
        return str(self.variable("provisioner_run", ""))


class RecordAction(NodeAction):
    """Its function writes whenever it is called, so check mode does not call it."""

    effect: ClassVar[str]

    def act(self, arguments: dict[str, Any]) -> Result:
        reply = {} if self._task.check_mode else super().act(arguments)
        return {"changed": True, "diff": [f"~ {self.effect}"], **reply}
