"""Attend a node's console through the reboot that enrolls a key."""

import secrets
import threading
import time
from contextlib import suppress
from typing import Self

from provisioner.components.node import Node
from provisioner.console import mokmanager
from provisioner.console.terminal import Console, ConsoleError
from provisioner.engine.calls import Announce
from provisioner.engine.protocol import Caller
from provisioner.model.secrets import Known, Secret

PROOF_TRIES, PROOF_SECONDS = 3, 5


class Attendant:
    """Entering proves the console, and raises ConsoleError if it is dead."""

    def __init__(self, caller: Caller, node: Node) -> None:
        self._caller = caller
        self._node = node
        self.password: Secret = node.secure_boot.mok_password or Known.of(secrets.token_hex(8))
        self._typed = self.password.read()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._attend, daemon=True)
        self.error: ConsoleError | None = None
        self.arrived = False

    def __enter__(self) -> Self:
        if self._typed.startswith("~"):
            raise ConsoleError("secure_boot.mok_password starts with ~, a console's escape")
        self._console = Console(self._node)
        try:
            self._prove()
        except BaseException:
            self._console.close()
            raise
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        # A walk that has begun is finished, or the node would stay in a menu.
        self._thread.join()
        self._console.close()

    def is_stuck(self) -> bool:
        """Whether the node will not come back by itself."""
        return bool(self.arrived and self.error and not isinstance(self.error, mokmanager.Declined))

    def _prove(self) -> None:
        """Only this node can make the console show a word that it was told over SSH."""
        word = f"provisioner-{secrets.token_hex(6)}"
        for _ in range(PROOF_TRIES):
            outcome = self._caller.call({self._node: Announce(word)})[self._node.name]
            if outcome.failure:
                raise ConsoleError(f"the node could not write to it: {outcome.failure.cause}")
            deadline = time.monotonic() + PROOF_SECONDS
            while time.monotonic() < deadline:
                self._console.listen(0.2)
                if word.encode() in self._console.heard:
                    return
        ports = ", ".join(outcome.reply["ports"]) or "no serial port"
        raise ConsoleError(
            f"it does not show what the node writes to {ports}: "
            "check that it is this node's, and that the firmware redirects the console to it"
        )

    def _attend(self) -> None:
        while not self._over.is_set():
            try:
                screen = self._console.wait(mokmanager.has_started, 2, mokmanager.QUIET_SECONDS)
            except ConsoleError:
                # Some BMCs end the session when the host resets.
                self._over.wait(2)
                with suppress(ConsoleError):
                    self._console.reattach()
                continue
            if mokmanager.has_started(screen):
                self.arrived = True
                try:
                    mokmanager.Walk(self._console, screen).enroll(self._typed)
                except ConsoleError as error:
                    self.error = type(error)(str(error).replace(self._typed, "********"))
                break
        # Output that nobody reads could stall the node's serial port.
        with suppress(ConsoleError):
            while not self._over.is_set():
                self._console.listen(0.5)
