"""Secrets are references. The value is read when it is first needed, and kept only in memory."""

import os
import subprocess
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
        return {name: "..." if name == "vault" else value for name, value in self if value}

    @property
    def folder(self) -> str:
        return self._folder

    def read(self) -> str:
        if self.vault:
            origin, value = "a !vault value", _decrypted(self.vault)
        elif self.env:
            origin, value = f"the environment variable {self.env}", os.environ.get(self.env, "")
        else:
            origin = f"the file {self.file}" if self.file else f"the command {self._argv[0]}"
            try:
                value = Path(self.file).read_text("utf-8-sig") if self.file else self._output()
            except OSError as error:
                raise SecretError(f"cannot read a secret from {origin}: {error.strerror}") from None
            except subprocess.CalledProcessError as error:
                raise SecretError(f"{origin} exited {error.returncode}") from None
            except (subprocess.TimeoutExpired, ValueError):
                raise SecretError(f"{origin} gave no text for a secret") from None
        if not (value := value.rstrip("\r\n")):
            raise SecretError(f"{origin} should hold a secret, but is empty or not set")
        return value

    @property
    def _argv(self) -> tuple[str, ...]:
        return self.command or ()

    def _output(self) -> str:
        return subprocess.check_output(
            self._argv, cwd=self._folder, text=True, timeout=COMMAND_SECONDS
        )


class Known(Secret):
    """One that was typed at a prompt, or made up for a single use."""

    _value: str = PrivateAttr("")

    @classmethod
    def of(cls, value: str) -> "Known":
        secret = cls.model_construct()
        secret._value = value
        return secret

    def read(self) -> str:
        return self._value


# Those that were typed. Ansible's own password file is tried after them.
VAULT_PASSWORDS: list[str] = []


def _decrypted(text: str) -> str:
    from ansible.errors import AnsibleError  # slow, and rarely needed
    from ansible.parsing.vault import VaultLib, VaultSecret

    passwords = list(VAULT_PASSWORDS)
    if path := os.path.expanduser(os.environ.get("ANSIBLE_VAULT_PASSWORD_FILE", "")):
        is_script = os.path.isfile(path) and os.access(path, os.X_OK)
        source: dict[str, Any] = (
            {"command": (os.path.abspath(path),)} if is_script else {"file": path}
        )
        passwords.append(Secret.model_construct(**source).read().strip())
    if not passwords:
        raise SecretError("a !vault value needs --ask-vault-pass or --vault-password-file")
    try:
        vault = VaultLib([("default", VaultSecret(word.encode())) for word in passwords])
        return str(vault.decrypt(text.strip()).decode())
    except (AnsibleError, ValueError):
        raise SecretError("a !vault value is damaged, or has another password") from None
