"""Runs scripts on a lab container, through one shell that stays open.

Entering a container costs far more than most scripts do, and the tests run thousands of them.
"""

import secrets
import shlex
import subprocess
import threading
from contextlib import suppress

NODE_IS_DOWN = 255
_END = f"end-of-output-{secrets.token_hex(8)}"
_REQUEST = """\
{{ errors=$(printf %s {stdin} | sh -ec {script} 2>&1 >&3 3>&-); }} 3>&1
printf '\\n{end}\\n%s %s\\n{end}\\n' $? "$errors"
"""


class Shell:
    """`command` starts `sh` on the node. It is run again after the node has rebooted."""

    def __init__(self, command):
        self._command = command
        self._process = None
        self._in_use = threading.Lock()

    def run(self, script, stdin):
        request = _REQUEST.format(stdin=shlex.quote(stdin), script=shlex.quote(script), end=_END)
        with self._in_use:
            if not self._is_answering():
                self._start()
            try:
                self._send(request)
                output = self._receive()
                code, _, errors = self._receive().partition(" ")
            except (BrokenPipeError, EOFError):
                self.close()
                return subprocess.CompletedProcess(script, NODE_IS_DOWN, "", "the node is down")
            return subprocess.CompletedProcess(script, int(code), output, errors)

    def close(self):
        if self._process:
            with suppress(BrokenPipeError):
                self._process.stdin.close()
            self._process.stdout.close()
            self._process.wait()
            self._process = None

    def _start(self):
        self.close()
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def _is_answering(self):
        if not self._process:
            return False
        try:
            self._send(f"echo {_END}\n")
            self._receive()
        except (BrokenPipeError, EOFError):
            return False
        return True

    def _send(self, text):
        self._process.stdin.write(text)
        self._process.stdin.flush()

    def _receive(self):
        lines = []
        for line in self._process.stdout:
            if line == f"{_END}\n":
                return "".join(lines)
            lines.append(line)
        raise EOFError
