"""What the action plugins share: one call of a function in `provisioner.remote`, over the pipe."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from provisioner.remote import bundle

bundle.sources()  # read once, before Ansible forks a worker for each node


class NodeAction(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True

    def call(
        self, name: str, arguments: dict[str, Any], variables: dict[str, Any]
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"call": name, "arguments": arguments}
        if name.startswith("actions."):
            request["arguments"] = {**arguments, "check": bool(self._task.check_mode)}
            request["token"] = variables.get("provisioner_run")
        done = self._low_level_execute_command(
            bundle.COMMAND, in_data=bundle.script(request).encode()
        )
        reply = bundle.reply(done["stdout"])
        if reply is None:
            # Standard output is not shown: a reply that was cut short may hold a file's secrets.
            cause = done["stderr"].strip()[-600:] or f"exit code {done['rc']}"
            raise AnsibleActionFail(f"the node gave no reply: {cause}")
        return reply
