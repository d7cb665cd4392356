"""A node's serial console, read as a screen."""

import os
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pexpect

from provisioner.components.node import Node

# MokManager draws its countdown near the bottom of the firmware's largest mode.
_COLUMNS, _ROWS = 200, 64
# pyte would print the tail of the firmware's "set mode" sequences.
_SET_MODE = re.compile(r"\x1b\[=\d+h")


class ConsoleError(Exception):
    """The console cannot be used, or shows something that is not safe to answer."""


@dataclass(frozen=True)
class Screen:
    lines: tuple[str, ...]  # without frames and empty rows
    selected: str | None

    def shows(self, text: str) -> bool:
        return any(text in line for line in self.lines)


class Terminal:
    def __init__(self) -> None:
        import pyte  # slow to import, and few runs open a console

        self._screen = pyte.Screen(_COLUMNS, _ROWS)
        self._stream = pyte.Stream(self._screen)

    def feed(self, data: bytes) -> None:
        self._stream.feed(_SET_MODE.sub("", data.decode("cp437")))

    def screen(self) -> Screen:
        lines, marked = [], []
        for row in range(_ROWS):
            cells = [self._screen.buffer[row][column] for column in range(_COLUMNS)]
            text = "".join(cell.data if cell.data.isascii() else " " for cell in cells)
            # Terminals without line characters draw frames with these.
            if label := text.strip(" |+-/\\"):
                lines.append(label)
                cell = cells[text.index(label)]
                marked.append(((cell.bg, cell.reverse), label))
        # The selected row is the only one whose colour differs from the title's.
        chosen = [label for look, label in marked if look != marked[0][0]]
        return Screen(tuple(lines), chosen[0] if len(chosen) == 1 else None)


class Console:
    def __init__(self, node: Node) -> None:
        self._argv, self._folder, self._environment = _command(node)
        self._is_ipmi = not node.secure_boot.console.command
        self._terminal = Terminal()
        self._process = self._attach()
        self.heard = b""  # the most recent output

    def _attach(self) -> "pexpect.spawn[Any]":
        program = self._argv[0]
        located = os.path.join(self._folder, program) if "/" in program else program
        if not (found := shutil.which(located)):
            raise ConsoleError(f"{program} is not installed here, or cannot be run")
        process = pexpect.spawn(
            found, self._argv[1:], cwd=self._folder, env=self._environment, echo=False
        )
        process.delaybeforesend = None
        return process

    def reattach(self) -> None:
        self.close()
        self._process = self._attach()

    def close(self) -> None:
        if self._is_ipmi and self._process.isalive():
            # A killed ipmitool keeps the BMC's only session, and its escape would type Enter.
            self._process.close(force=True)
            argv = [*self._argv[1:-1], "deactivate"]
            client = pexpect.spawn(self._argv[0], argv, env=self._environment)
            client.expect([pexpect.EOF, pexpect.TIMEOUT], timeout=30)
            client.close(force=True)
        self._process.close(force=True)

    def send(self, keys: str) -> None:
        try:
            self._process.send(keys)
        except OSError:
            raise self._ended() from None

    def listen(self, seconds: float) -> bool:
        """Take in what arrives within that time. False if nothing did."""
        try:
            data = self._process.read_nonblocking(65536, seconds)
        except pexpect.TIMEOUT:
            return False
        except pexpect.EOF:
            raise self._ended() from None
        self.heard = (self.heard + data)[-65536:]
        self._terminal.feed(data)
        return True

    def screen(self) -> Screen:
        return self._terminal.screen()

    def wait(self, until: Callable[[Screen], object], seconds: float, quiet: float) -> Screen:
        """The first screen that fits once it is fully drawn, or else the last one."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if not self.listen(quiet) and until(screen := self.screen()):
                return screen
        return self.screen()

    def _ended(self) -> ConsoleError:
        words = "; ".join(self.screen().lines[-2:]) or "no output"
        return ConsoleError(f"{self._argv[0]} ended: {words}")


def _command(node: Node) -> tuple[list[str], str, dict[str, str]]:
    settings, environment = node.secure_boot.console, {**os.environ, "PROVISIONER_NODE": node.name}
    if settings.command:
        return list(settings.command.argv), settings.command.folder, environment
    ipmi = settings.ipmi
    password = ipmi.password.read() if ipmi.password else ""
    argv = ["ipmitool", "-I", "lanplus", "-H", (ipmi.address or "").strip("[]")]
    argv += ["-p", str(ipmi.port), "-U", ipmi.user or "", "-E"]
    argv += ["-C", str(ipmi.cipher_suite)] if ipmi.cipher_suite else []
    return [*argv, "sol", "activate"], ".", environment | {"IPMITOOL_PASSWORD": password}
