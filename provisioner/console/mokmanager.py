"""Walk shim's MokManager: by label, never by position, and no further than the known screens."""

from collections.abc import Callable
from typing import Protocol

from provisioner.console.terminal import ConsoleError, Screen

STEP_SECONDS = 60
QUIET_SECONDS = 0.5
_TRIES = 3
_DOWN, _UP, _ENTER = "\x1b[B", "\x1b[A", "\r"
_MENU, _QUESTION = "Perform MOK management", "Enroll the key(s)?"
_MISMATCH, _FAILED = "Password doesn't match", "Failed to enroll keys"


class Keyboard(Protocol):
    def send(self, keys: str) -> None: ...

    def wait(self, until: Callable[[Screen], object], seconds: float, quiet: float) -> Screen: ...


class Declined(ConsoleError):
    """Nothing was enrolled, and the node was sent on to boot."""


def has_started(screen: Screen) -> bool:
    return _counts_down(screen) or _is_menu(screen)


def _counts_down(screen: Screen) -> bool:
    return screen.shows("Press any key to perform MOK management")


def _is_menu(screen: Screen) -> bool:
    return _MENU in screen.lines and screen.selected is not None


def _asks_password(screen: Screen) -> bool:
    return "Password:" in screen.lines and screen.selected != "OK"


class Walk:
    def __init__(self, console: Keyboard, screen: Screen) -> None:
        self._console, self._screen = console, screen

    def enroll(self, password: str) -> None:
        if _counts_down(self._screen):
            self._press(" ", _is_menu)
        if "Reset MOK" in self._screen.lines:
            self._decline(
                "MokManager offered Reset MOK, which erases every key, since the node was reset "
                "while the request was open"
            )
        if "Enroll MOK" not in self._screen.lines:
            self._decline("MokManager had no request to enroll a key")
        self._choose("Enroll MOK", lambda s: "[Enroll MOK]" in s.lines and "Continue" in s.lines)
        if sum(line.startswith("View key") for line in self._screen.lines) != 1:
            self._choose("Continue", lambda screen: _QUESTION in screen.lines)
            self._choose("No", _is_menu)
            self._decline("the request holds a key that is not ours")
        self._choose("Continue", lambda screen: _QUESTION in screen.lines)
        self._choose("Yes", _asks_password)
        self._give(password)
        if "Reboot" not in self._screen.lines:
            self._decline("MokManager did not enroll the key")
        self._choose("Reboot")

    def _give(self, password: str) -> None:
        for attempt in range(1, _TRIES + 1):
            self._press(
                password + _ENTER, lambda s: _is_menu(s) or (s.shows(_MISMATCH) and s.selected)
            )
            if _is_menu(self._screen):
                return
            if attempt < _TRIES:
                self._choose("OK", _asks_password)
        self._choose("OK", lambda screen: screen.selected and not screen.shows(_MISMATCH))
        for _ in range(2):
            if self._screen.shows(_FAILED) or self._screen.shows("Password limit reached"):
                before = self._screen
                self._choose("OK", lambda screen: screen.selected and screen != before)  # noqa: B023
        self._decline(f"MokManager refused the password {_TRIES} times: the console alters input")

    def _decline(self, cause: str) -> None:
        if not _is_menu(self._screen):
            raise self._unknown()
        self._choose("Continue boot")
        raise Declined(f"{cause}. The node booted with its keys unchanged: apply again")

    def _choose(self, label: str, leads_to: Callable[[Screen], object] | None = None) -> None:
        for _ in self._screen.lines:
            before = self._screen
            if label not in before.lines or before.selected in (label, None):
                break
            below = before.lines.index(label) > before.lines.index(before.selected or "")
            self._press(
                _DOWN if below else _UP,
                lambda s: s.lines == before.lines and s.selected not in (before.selected, None),  # noqa: B023
            )
        if self._screen.selected != label:
            raise self._unknown()
        if leads_to:
            self._press(_ENTER, leads_to)
        else:
            self._console.send(_ENTER)

    def _press(self, keys: str, leads_to: Callable[[Screen], object]) -> None:
        self._console.send(keys)
        self._screen = self._console.wait(leads_to, STEP_SECONDS, QUIET_SECONDS)
        if not leads_to(self._screen):
            raise self._unknown()

    def _unknown(self) -> ConsoleError:
        shown = " / ".join(self._screen.lines[:12]) or "nothing"
        return ConsoleError(
            f"stopped at a screen that is not known, and the node needs a person at its console. "
            f"It shows: {shown}"
        )
