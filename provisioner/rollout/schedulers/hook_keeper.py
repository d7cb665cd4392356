"""A program that runs one hook, and ends it once the run has let go of it or has died.

The run holds this program's standard input open, which the kernel closes even after SIGKILL. The
hook's output goes to standard error. Standard output gets one line of JSON, with the hook's
`exit_code` or the `error` for which it could not be started.

Usage: hook_keeper.py LOCK_FILE PROGRAM [ARGUMENT...]
"""

import ctypes
import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 10  # between SIGTERM and SIGKILL
_POLL_SECONDS = 0.05
_PR_SET_PDEATHSIG = 1


def main(lock_file: str, argv: list[str]) -> dict[str, object]:
    if not _await_earlier_hook(lock_file):
        return {}
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        hook = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            process_group=0,
            preexec_fn=_end_with_the_keeper,
        )
    except OSError as error:
        return {"error": error.strerror}
    while hook.poll() is None:
        if _is_let_go() or signals:
            _end(hook)
    return {"exit_code": hook.returncode}


def _end_with_the_keeper() -> None:
    """`pkill -9 -f provisioner` takes this program too. Linux then tells the hook itself."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))


def _is_let_go() -> bool:
    """Waits a moment. The run never writes, so there is something to read only at the end."""
    return bool(select.select([sys.stdin], [], [], _POLL_SECONDS)[0])


def _await_earlier_hook(lock_file: str) -> bool:
    """A killed run's hook for the same node may still be ending. False if we are let go first."""
    # Where the file cannot be made, as on a full disk, the hook still runs.
    with suppress(OSError):
        os.makedirs(os.path.dirname(lock_file), exist_ok=True)
        descriptor = os.open(lock_file, os.O_RDONLY | os.O_CREAT, 0o600)
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if _is_let_go():
                return False
    return True


def _end(hook: "subprocess.Popen[bytes]") -> None:
    """End the hook with its children."""
    deadline = time.monotonic() + GRACE_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(hook.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            hook.poll()  # or it would stay in its group as a zombie
            os.killpg(hook.pid, 0)
        os.killpg(hook.pid, signal.SIGKILL)
    hook.wait()


if __name__ == "__main__":
    result = main(sys.argv[1], sys.argv[2:])
    with suppress(BrokenPipeError):
        os.write(1, json.dumps(result).encode())
