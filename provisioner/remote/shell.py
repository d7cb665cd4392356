"""Commands with a time limit, and files."""

import errno
import os
import signal
import stat
import subprocess
import tempfile
from contextlib import suppress
from typing import IO, Any, Callable, Dict, List, NamedTuple, Optional, Sequence

# In place of an exit code.
MISSING = -1000
TIMED_OUT = -1001
Reply = Dict[str, Any]


# The kinds of failure that the controller treats differently from the rest.
UNTOUCHED = "untouched"  # the step failed before it had changed anything
GPUS_IN_USE = "gpus_in_use"  # the step was left undone, because a job has a GPU
LOCK_LOST = "lock_lost"  # the node is no longer this run's


class Failure(Exception):
    """A failure whose message tells the user the cause."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class Output(NamedTuple):
    rc: int
    out: str
    err: str

    def tail(self, lines: int = 12) -> str:
        return tail(self.out + "\n" + self.err, lines)


def tail(text: str, lines: int) -> str:
    return "\n".join([line for line in text.splitlines() if line.strip()][-lines:])


def change(diff: List[str], check: bool, work: Callable[[], object]) -> Reply:
    """An action's reply. `diff` lists what is due, and `work` does it unless this is a check."""
    if diff and not check:
        work()
    return {"changed": bool(diff), "diff": diff}


def outcome(work: Callable[[], Reply]) -> Reply:
    """The work's reply, or a reply that says why it failed."""
    try:
        return work()
    except Failure as error:
        return {"failed": True, "msg": str(error), "kind": error.kind}
    except OSError as error:
        return {"failed": True, "msg": explained(error)}
    except Exception as error:
        return {"failed": True, "msg": f"{type(error).__name__}: {error}"}


def explained(error: Exception) -> str:
    if not (isinstance(error, OSError) and error.errno == errno.ENOSPC):
        return str(error)
    if error.filename:
        return f"the node's file system that holds {error.filename} is full"
    return "one of the node's file systems is full: see `df -h` there"


def run(
    argv: Sequence[str],
    timeout: float = 30,
    env: Optional[Dict[str, str]] = None,
    log: Optional[IO[str]] = None,
    stdin: Optional[bytes] = None,
) -> Output:
    """Run a command. With `log`, its output goes there, so a daemon it starts holds no pipe."""
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=log or subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
    except FileNotFoundError:
        return Output(MISSING, "", f"{argv[0]}: not found")
    except OSError as error:
        return Output(126, "", f"{argv[0]}: {error.strerror}")
    try:
        out, err = process.communicate(stdin, timeout=timeout)
    except subprocess.TimeoutExpired:
        # Not waited for: a process stuck in a wedged driver outlives SIGKILL.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        return Output(TIMED_OUT, "", f"{argv[0]} did not finish in {timeout:g} s")
    return Output(process.returncode, _text(out), _text(err))


def must(argv: Sequence[str], timeout: float = 30, stdin: Optional[bytes] = None) -> str:
    """The output of a command that has to succeed."""
    done = run(argv, timeout, stdin=stdin)
    if done.rc:
        raise Failure(f"{' '.join(argv[:3])} failed: {done.tail()}")
    return done.out


def _text(data: Optional[bytes]) -> str:
    return (data or b"").decode("utf-8", "replace")


def read_bytes(path: str, limit: int = -1) -> Optional[bytes]:
    """A file's content, or None if there is no such file. Any other error is raised."""
    try:
        with open(path, "rb") as handle:
            return handle.read(limit)
    except (FileNotFoundError, NotADirectoryError):
        return None


def read(path: str) -> Optional[str]:
    data = read_bytes(path)
    return None if data is None else _text(data)


def _attributes(path: str) -> List[str]:
    try:
        return [name for name in os.listxattr(path) if name not in ("security.ima", "security.evm")]
    except OSError:
        return []


def restore_labels(*paths: str) -> None:
    """Give what was just created the SELinux label that the policy has for its path.

    Anything new takes its folder's label, so /etc/containerd would be etc_t and not
    container_config_t. Without SELinux, restorecon is missing or does nothing. Where it fails, as
    on a file system without labels, the inherited label is no reason to fail the change.
    """
    run(["restorecon", *paths])


def make_folder(path: str, mode: int = 0o777) -> None:
    """With any missing parents, each labelled. A folder that exists keeps its label."""
    missing: List[str] = []
    folder = os.path.abspath(path)
    while not os.path.lexists(folder):
        missing.insert(0, folder)
        folder = os.path.dirname(folder)
    os.makedirs(path, mode, exist_ok=True)
    if missing:
        restore_labels(*missing)


def put(path: str, data: Optional[bytes], mode: int = 0o644) -> bool:
    """Replace a file atomically, keeping owner, mode and label, or remove it. True if changed."""
    try:
        return _replace(os.path.realpath(path), data, mode)
    except OSError as error:
        # A failed write names no file, and other errors name the temporary one.
        raise OSError(error.errno, error.strerror, path) from None


def _replace(path: str, data: Optional[bytes], mode: int) -> bool:
    before = read_bytes(path)
    if before == data:
        return False
    if data is None:
        os.unlink(path)
        return True
    folder = os.path.dirname(path)
    make_folder(folder)
    descriptor, scratch = tempfile.mkstemp(dir=folder, prefix=".provisioner-")
    try:
        with os.fdopen(descriptor, "wb") as handle:
            handle.write(data)
            handle.flush()
            if os.path.exists(path):
                old = os.stat(path)
                os.fchown(descriptor, old.st_uid, old.st_gid)
                mode = stat.S_IMODE(old.st_mode)
                # The SELinux label is one of these.
                for name in _attributes(path):
                    os.setxattr(descriptor, name, os.getxattr(path, name))
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(scratch, path)
    except BaseException:
        os.unlink(scratch)
        raise
    if before is None:
        restore_labels(path)
    # Or a power cut could bring the old file back.
    sync_folder(folder)
    return True


def sync_folder(folder: str) -> None:
    """Write the folder's list of files to the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
