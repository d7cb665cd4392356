"""Secrets reach Ansible encrypted, under a key that exists only in memory."""

import secrets
import threading
from collections.abc import Iterable

from provisioner.model.secrets import Secret, SecretError


class SecretSealer:
    """Reads and encrypts each secret once, from any thread."""

    def __init__(self) -> None:
        self.key = secrets.token_hex(24)  # Ansible is given it at its prompt
        self._sealed: dict[Secret, dict[str, str]] = {}
        self._values: dict[Secret, str] = {}
        self._unreadable: dict[Secret, str] = {}  # with the cause
        self._lock = threading.Lock()

    def seal(self, secret: Secret) -> dict[str, str]:
        """The secret as a vaulted value in a JSON inventory."""
        from ansible.parsing.vault import VaultLib, VaultSecret  # slow, and rarely needed

        with self._lock:
            # A command that fails can take minutes or ask a person, so it gets only one try.
            if secret in self._unreadable:
                raise SecretError(self._unreadable[secret])
            if secret not in self._sealed:
                try:
                    value = secret.read()
                except SecretError as error:
                    self._unreadable[secret] = str(error)
                    raise
                self._values[secret] = value
                sealed = VaultLib().encrypt(value, VaultSecret(self.key.encode()))
                self._sealed[secret] = {"__ansible_vault": sealed.decode()}
            return self._sealed[secret]

    def lines_of(self, sealed: Iterable[Secret]) -> list[str]:
        """What must not be shown of these secrets, with the longest first."""
        with self._lock:
            text = "\n".join(self._values[secret] for secret in sealed)
        lines = {line.strip() for line in text.splitlines() if line.strip()}
        return sorted(lines, key=len, reverse=True)
