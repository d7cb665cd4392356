"""Secrets are references. The value is read when it is first needed, and kept only in memory."""

import os
import secrets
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

from provisioner.inventory.values import LocalPath, Variable

COMMAND_SECONDS = 120
_FORMS = "{env: NAME}, {file: PATH} or {command: [ARGV]}"


class SecretError(Exception):
    """A secret cannot be read."""


class Secret(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    env: Variable | None = None
    file: LocalPath | None = None
    command: tuple[str, ...] | None = Field(None, min_length=1)
    _folder: str = PrivateAttr(".")

    @model_validator(mode="before")
    @classmethod
    def _is_reference(cls, value: Any) -> Any:
        # Judged here, so that no error message repeats what may be the secret itself.
        if not isinstance(value, dict):
            raise ValueError(f"a secret is never written inline: use {_FORMS}")
        if len(value) != 1 or not any(value.get(name) for name in cls.model_fields):
            raise ValueError(f"must be exactly one of {_FORMS}")
        return value

    @model_validator(mode="after")
    def _remember_folder(self, info: ValidationInfo) -> "Secret":
        self._folder = str((info.context or {}).get("folder", "."))
        return self

    @model_serializer
    def reference(self) -> dict[str, Any]:
        return {name: value for name, value in self if value}

    @property
    def folder(self) -> str:
        return self._folder

    def read(self) -> str:
        if self.env:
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


class OneTimePassword(Secret):
    """Made up for one use, from characters that every console passes on."""

    _value: str = PrivateAttr(default_factory=lambda: secrets.token_hex(8))

    def read(self) -> str:
        return self._value
