"""Reboot once, and wait until the node reports another boot."""

import time
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError

from ..modules.reboot import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction, Result

from provisioner.components.boot.actions.reboot import restart
from provisioner.components.host import probe as host

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        before = self.call(host.collect, {})
        if before.get("failed"):
            return before
        if before["boot_id"] != arguments["boot_id"]:
            return {"changed": False}
        if not self._task.check_mode:
            # The connection may go before the answer comes.
            with suppress(AnsibleError):
                reply = self.call(restart, {}, self.token, self.only_if_idle)
                if reply.get("failed"):
                    return reply
            self._await_another_boot(arguments["boot_id"], arguments["timeout"])
        return {"changed": True, "diff": ["~ reboot"]}

    def _await_another_boot(self, old: str, timeout: int) -> None:
        deadline, seen = time.monotonic() + timeout, ""
        while time.monotonic() < deadline:
            time.sleep(2)
            try:
                self._connection.reset()
                if self.call(host.collect, {}).get("boot_id", old) != old:
                    return
                seen = "it still has the same boot id"
            except AnsibleError as error:
                seen = str(error)
        raise AnsibleActionFail(
            f"the node was not back within reboot_timeout ({timeout} s): {seen}"
        )
