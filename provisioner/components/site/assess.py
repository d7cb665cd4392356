"""The site's checks pass. One that fails is mended by its role, if it names one."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from provisioner.components import advice
from provisioner.components.boot import reboot
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.site import repair
from provisioner.components.site.facts import CheckResult
from provisioner.components.site.fixes import RunRole
from provisioner.components.site.settings import Check, enabled
from provisioner.model.finding import Disruption, Finding, Impact
from provisioner.model.secrets import secrets_in
from provisioner.model.values import seconds

# What the modules of every supported ansible-core can run on.
_OLDEST_PYTHON = (3, 9)
_SHOWN_LENGTH = 80


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    for name, check in enabled(node.checks).items():
        result = facts.site.checks.get(name)
        if result is None or tuple(result.command) != check.command:
            summary = f"these facts hold no result for the command of the check {name}"
            yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        elif result.rc:
            finding = _with_fix(node, facts, name, _failure(name, check, result))
            yield replace(finding, summary=advice.with_evidence(finding.summary, result.output))


def _failure(name: str, check: Check, result: CheckResult) -> Finding:
    command = " ".join(shlex.join(check.command).split())
    if len(command) > _SHOWN_LENGTH:
        command = command[: _SHOWN_LENGTH - 3] + "..."
    if result.trouble:
        summary = f"the check fails: {result.trouble}"
    elif result.rc < 0:
        summary = f"`{command}` was ended by signal {-result.rc}"
    else:
        summary = f"`{command}` exited with {result.rc}"
    return Finding(f"site.{name}", summary, "fails", "passes", impact=Impact[check.impact.upper()])


def _with_fix(node: Node, facts: Facts, name: str, finding: Finding) -> Finding:
    check = node.checks[name]
    if not (check.role and check.disruption):
        return finding
    digest = repair.digest(check)
    if facts.site.checks[name].awaits_reboot == digest:
        summary = f"{finding.summary}. Its role has run, and a reboot is to finish the work"
        return reboot.when_safe(node, facts, replace(finding, summary=summary))
    if facts.site.python < _OLDEST_PYTHON:
        summary = (
            f"{finding.summary}. Its role needs Python 3.9 or later on the node: add one, such as "
            "python3.12, to `packages`"
        )
        return replace(finding, summary=summary)
    disruption = Disruption[check.disruption.upper()]
    fix = RunRole(
        name,
        check.role,
        seconds(check.role_timeout),
        has_secrets=check.role.has_vault or any(True for _ in secrets_in(check.vars)),
        may_need_reboot=disruption == Disruption.REBOOT,
        command=check.command,
        command_seconds=seconds(check.timeout),
        digest=digest,
    )
    return replace(finding, fix=fix, disruption=disruption)
