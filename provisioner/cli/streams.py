"""Standard output and error for a command that changes things, and so must outlive its reader."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import BinaryIO, TextIO, cast


class _Forgiving(io.TextIOBase):
    """Once a write has failed, as to a closed pipe or a full disk, the rest is dropped."""

    def __init__(self, stream: TextIO) -> None:
        self.has_failed = False
        self._stream = stream

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    @property
    def buffer(self) -> BinaryIO:
        """Importing Ansible prints warnings if a stream has no `buffer` or no `reconfigure`."""
        return self._stream.buffer

    def reconfigure(self, errors: str) -> None:
        """The stream's own way with unprintable text is kept."""

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            self.has_failed = True
            # What is left in the buffer would otherwise fail again as Python exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
        return len(text)


def despite_lost_output(command: Callable[[], int]) -> int:
    """Run the command to its end. Its exit code is never 0 if its report could not be written."""
    out, err = _Forgiving(sys.stdout), _Forgiving(sys.stderr)
    with redirect_stdout(cast(TextIO, out)), redirect_stderr(cast(TextIO, err)):
        exit_code = command()
    return exit_code or int(out.has_failed)
