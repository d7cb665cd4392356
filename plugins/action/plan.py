"""Probe a node, and plan a role's next changes."""

import hashlib
import pickle
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from ..modules.plan import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction, Result
from ..plugin_utils.role_settings import RoleSettings

from provisioner.collection import planning
from provisioner.collection.variables import ROLES
from provisioner.components.node import Node
from provisioner.engine.calls import Call, Probe
from provisioner.engine.events import Failure, Outcome
from provisioner.packaging.node import questions
from provisioner.remote import bundle, probe

main = argument_check(DOCUMENTATION)

_NO_ENVIRONMENT = (
    "the roles of provisioner.gpu ignore `environment`: a proxy belongs under `proxy` in "
    "provisioner_defaults"
)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        role = arguments["role"]
        if role not in ROLES:
            raise AnsibleActionFail(f"role must be one of {', '.join(ROLES)}")
        settings = RoleSettings(self, role)
        last = self._last_pass() if arguments["again"] else None
        if any(self._task.environment or ()):
            Display().warning(_NO_ENVIRONMENT)
        try:
            planned = planning.next_pass(
                _OverThisConnection(self, settings), settings.node, settings.options, last
            )
        except planning.NotConverged as error:
            return {"failed": True, "msg": str(error), "changes": {}, "again": False}
        self._memory.write_bytes(pickle.dumps(planned))
        if not planned.changes:
            for warning in planned.warnings:
                Display().warning(f"{settings.node.name}: {warning}")
        if self._task.check_mode and planned.missing_permission:
            Display().warning(f"{settings.node.name}: {planned.missing_permission}")
        return {"role": role, **_result(planned, bool(self._task.check_mode))}

    def _last_pass(self) -> planning.PlannedPass:
        if not self._memory.exists():
            raise AnsibleActionFail("again is set, but nothing has been planned for this node yet")
        planned: planning.PlannedPass = pickle.loads(self._memory.read_bytes())
        return planned

    @property
    def _memory(self) -> Path:
        """Where a pass waits for its verification. Ansible removes this private folder at exit."""
        name = hashlib.sha256(self.variables["inventory_hostname"].encode()).hexdigest()
        return Path(constants.DEFAULT_LOCAL_TMP, f"provisioner-{name}")


def _result(planned: planning.PlannedPass, is_check: bool) -> Result:
    fixes = [change.fix for change in planned.changes]
    waiting = [change for change in planned.plan.changes if change not in planned.changes]
    later = [change.fix.summary() for change in waiting]
    if fixes:
        later += [each.summary for each in planned.plan.later]
    diff = [f"[{change.disruption}] {change.fix.summary()}" for change in planned.changes]
    return {
        "changed": is_check and bool(fixes),
        "changes": {fix.step: fix.variables() for fix in fixes},
        "only_if_idle": planned.only_if_idle,
        "summaries": [fix.summary() for fix in fixes],
        "later": later,
        "again": bool(fixes) and not is_check,
        "run": planned.run,
        "diff": diff + [f"later: {summary}" for summary in later],
    }


class _OverThisConnection:
    """Makes a survey's two kinds of call, on the one node that this task runs for."""

    def __init__(self, action: NodeAction, settings: RoleSettings) -> None:
        self._action, self._settings = action, settings

    def call(self, calls: Mapping[Node, Call]) -> dict[str, Outcome]:
        return {node.name: self._outcome(call) for node, call in calls.items()}

    def _outcome(self, call: Call) -> Outcome:
        arguments = asdict(call)
        if call.needs_network:
            arguments |= self._settings.private_groups(["network"])
        if isinstance(call, Probe):
            arguments["components"] = bundle.probing_components()
            reply = self._action.call(probe.collect, arguments)
        else:
            reply = self._action.call(questions.answer, arguments)
        if reply.get("failed"):
            return Outcome(failure=Failure(call.title.lower(), reply["msg"]))
        return Outcome(reply)
