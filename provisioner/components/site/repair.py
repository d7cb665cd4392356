"""What a check's role is given, and a digest of all that decides what the role does."""

import hashlib
import json
from typing import Any

from provisioner.components.site.settings import Check, enabled
from provisioner.model.secrets import with_secrets_replaced


def variables_group(check_name: str) -> str:
    """Each check has its own group in private.py, so that a secret is read only for its role."""
    return "vars_" + check_name.replace("-", "__")


def variable_groups(checks: dict[str, Check]) -> dict[str, dict[str, Any]]:
    return {variables_group(name): check.vars for name, check in checks.items()}


def digest(check: Check) -> str:
    """It is the same on every workstation, wherever the role and the secrets are kept there."""
    assert check.role
    variables = with_secrets_replaced(check.vars, lambda secret: "a secret")
    stated = [check.command, check.role.digest, variables, check.disruption]
    return hashlib.sha256(json.dumps(stated, sort_keys=True).encode()).hexdigest()[:32]


def intent(checks: dict[str, Check]) -> dict[str, str]:
    """A check with no role changes nothing, and so is no part of what the node is to be."""
    return {name: digest(check) for name, check in enabled(checks).items() if check.role}
