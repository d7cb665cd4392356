"""The variables of a site's role: any YAML value, with secrets among them."""

import keyword
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer, PlainValidator, ValidationInfo

from provisioner.model import values
from provisioner.model.scalars import Vaulted, with_helm_types
from provisioner.model.secrets import Secret, with_secrets_replaced
from provisioner.model.section import ByName

_PLAIN = "plain"
_RESERVED = ("ansible_", "provisioner_")


def _name(name: str) -> str:
    if name.startswith(_RESERVED):
        raise ValueError(f"must not start with {' or '.join(_RESERVED)}, which steer the run")
    if keyword.iskeyword(name) or name in ("true", "false", "none"):
        raise ValueError("is a word that Ansible does not take for a variable's name")
    return name


def _only_key(value: Any) -> str | None:
    return next(iter(value)) if isinstance(value, dict) and len(value) == 1 else None


def _variable(value: Any, info: ValidationInfo) -> Any:
    def secret(reference: Any) -> Secret:
        try:
            return Secret.model_validate(reference, context=info.context)
        except ValueError:
            raise ValueError(
                "looks like a secret, but is none of {env: NAME}, {file: PATH} and "
                "{command: [ARGV]}. If it is no secret, write {plain: {...}}"
            ) from None

    def substitute(part: Any) -> Any:
        if isinstance(part, Vaulted):
            return secret(part)
        key = _only_key(part)
        if key == _PLAIN:
            return with_helm_types(part[key])
        if key in Secret.model_fields:
            # A guess could run a command on the controller, or give a role a password's name.
            raise ValueError(
                f"holds {{{key}: ...}}, which may or may not be meant as a secret. Make a secret "
                f"a variable of its own, or write {{plain: {{{key}: ...}}}}"
            )
        return part

    if _only_key(value) in Secret.model_fields:
        return secret(value)
    return with_helm_types(value, substitute)


RoleVariables = Annotated[
    dict[
        Annotated[
            str, values.matching(r"[A-Za-z_]\w*", "a variable's name"), AfterValidator(_name)
        ],
        Annotated[
            Any,
            PlainValidator(_variable, json_schema_input_type=Any),
            PlainSerializer(lambda value: with_secrets_replaced(value, Secret.reference)),
        ],
    ],
    AfterValidator(ByName),
]
