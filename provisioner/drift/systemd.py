"""The controller's systemd, and how text is escaped for it."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


class ScheduleError(Exception):
    """The timer cannot be installed, read or removed. The message is for the user."""


def literal_percents(text: str) -> str:
    """In a unit file, `%` would start a specifier."""
    return text.replace("%", "%%")


def literal_dollars(text: str) -> str:
    """In a unit's command line, `$` would start a variable."""
    return text.replace("$", "$$")


def quoted(word: str) -> str:
    """As one word of a unit file. systemd reads the quotes and the escapes that JSON uses."""
    return literal_percents(json.dumps(word, ensure_ascii=False))


def capture(argv: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )


@dataclass(frozen=True)
class Systemd:
    for_user: bool  # the user's own instance, and not the system's

    @property
    def unit_folder(self) -> Path:
        if not self.for_user:
            return Path("/etc/systemd/system")
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config, "systemd/user")

    def command(self, program: str, *arguments: str) -> list[str]:
        if self.for_user:
            return [program, "--user", *arguments]
        return [program, *arguments]

    def run(self, program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return capture(self.command(program, *arguments))
        except FileNotFoundError:
            message = f"{program} is not here: run `remediate` from another scheduler"
            raise ScheduleError(message) from None

    def systemctl(self, verb: str, *arguments: str) -> str:
        result = self.run("systemctl", verb, *arguments)
        if result.returncode:
            raise ScheduleError(f"systemctl {verb} failed: {result.stderr.strip()}")
        return result.stdout

    def properties(self, unit: str, *names: str) -> dict[str, str]:
        output = self.systemctl("show", f"--property={','.join(names)}", unit)
        return dict(re.findall(r"(\w+)=(.*)", output))
