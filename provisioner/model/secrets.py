"""Secrets are references. The value is read when it is first needed, and kept only in memory."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from provisioner.model.scalars import Vaulted
from provisioner.model.values import LocalPath, Variable

COMMAND_SECONDS = 120
_FORMS = "{env: NAME}, {file: PATH}, {command: [ARGV]} or a !vault value"


class SecretError(Exception):
    """A secret cannot be read."""


class Secret(BaseModel):
    """Where to find a secret. Exactly one of the four fields is set."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    env: Variable | None = None
    file: LocalPath | None = None
    command: tuple[str, ...] | None = Field(None, min_length=1)
    vault: str | None = None
    _folder: str = PrivateAttr(".")

    @model_validator(mode="before")
    @classmethod
    def _is_reference(cls, value: Any) -> Any:
        # Judged here, so that no error message repeats what may be the secret itself.
        if isinstance(value, Vaulted):
            return {"vault": value.text}
        if not isinstance(value, dict):
            raise ValueError(f"a secret is never written inline: use {_FORMS}")
        if len(value) != 1 or not any(value.get(name) for name in cls.model_fields):
            raise ValueError(f"must be exactly one of {_FORMS}")
        return value

    @model_validator(mode="after")
    def _remember_folder(self, info: ValidationInfo) -> "Secret":
        self._folder = str((info.context or {}).get("folder", "."))
        return self

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return {
            "title": "Secret",
            "type": ["object", "string"],  # an editor takes a !vault value for a string
            "propertyNames": {"enum": list(cls.model_fields)},
        }

    @model_serializer
    def reference(self) -> dict[str, Any]:
        """Where the secret is, in a form that is safe to show."""
        return {name: "..." if name == "vault" else value for name, value in self if value}

    @property
    def folder(self) -> str:
        return self._folder

    def read(self) -> str:
        """The secret's value, without its trailing line breaks."""
        if self.vault:
            origin = "a !vault value"
            value = _decrypted(self.vault)
        elif self.env:
            origin = f"the environment variable {self.env}"
            value = os.environ.get(self.env, "")
        else:
            origin = f"the file {self.file}" if self.file else f"the command {self._argv[0]}"
            value = self._read_file_or_command(origin)
        value = value.rstrip("\r\n")
        if not value:
            raise SecretError(f"{origin} should hold a secret, but is empty or not set")
        return value

    @property
    def _argv(self) -> tuple[str, ...]:
        return self.command or ()

    def _read_file_or_command(self, origin: str) -> str:
        # The causes are dropped, because their text may hold a part of the secret.
        try:
            if self.file:
                return Path(self.file).read_text("utf-8-sig")
            return subprocess.check_output(
                self._argv, cwd=self._folder, text=True, timeout=COMMAND_SECONDS
            )
        except OSError as error:
            raise SecretError(f"cannot read a secret from {origin}: {error.strerror}") from None
        except subprocess.CalledProcessError as error:
            raise SecretError(f"{origin} exited {error.returncode}") from None
        except (subprocess.TimeoutExpired, ValueError):
            raise SecretError(f"{origin} gave no text for a secret") from None


class Known(Secret):
    """A secret whose value is at hand: it was typed at a prompt, or made up for a single use."""

    _value: str = PrivateAttr("")

    @classmethod
    def of(cls, value: str) -> "Known":
        secret = cls.model_construct()
        secret._value = value
        return secret

    def read(self) -> str:
        return self._value


def secrets_in(value: Any) -> Iterator[Secret]:
    """Those in a value of any depth."""
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from secrets_in(item)


def with_secrets_replaced(value: Any, replacement: Callable[[Secret], Any]) -> Any:
    if isinstance(value, Secret):
        return replacement(value)
    if isinstance(value, dict):
        return {key: with_secrets_replaced(item, replacement) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_secrets_replaced(item, replacement) for item in value]
    return value


# The Vault passwords that were typed at a prompt. Ansible's own password file is tried after them.
VAULT_PASSWORDS: list[str] = []


def _read_vault_password(path: str) -> str:
    """As in Ansible, an executable file is a script that prints the password."""
    if os.path.isfile(path) and os.access(path, os.X_OK):
        source = Secret.model_construct(command=(os.path.abspath(path),))
    else:
        source = Secret.model_construct(file=path)
    return source.read().strip()


def vault_passwords(purpose: str) -> list[str]:
    """All that the user has given. `purpose` names what needs one, for the error."""
    passwords = list(VAULT_PASSWORDS)
    if path := os.environ.get("ANSIBLE_VAULT_PASSWORD_FILE"):
        passwords.append(_read_vault_password(os.path.expanduser(path)))
    if not passwords:
        raise SecretError(f"{purpose} needs --ask-vault-pass or --vault-password-file")
    return passwords


def _decrypted(text: str) -> str:
    from ansible.errors import AnsibleError  # slow, and rarely needed
    from ansible.parsing.vault import VaultLib, VaultSecret

    passwords = vault_passwords("a !vault value")
    try:
        vault = VaultLib([("default", VaultSecret(word.encode())) for word in passwords])
        return str(vault.decrypt(text.strip()).decode())
    except (AnsibleError, ValueError):
        raise SecretError("a !vault value is damaged, or has another password") from None
