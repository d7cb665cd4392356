"""What the lab needs from the machine that it runs on."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("PROVISIONER_LAB_CACHE", "/var/cache/provisioner-lab"))
DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
TOOLS = (
    "podman",
    "runc",
    "mmdebstrap",
    "gpg",
    "as",
    "ld",
    "dpkg-deb",
    "ssh",
    "ssh-keygen",
    "rpmbuild",
    "createrepo_c",
)


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def run(*argv: str | Path, stdin: str = "", env: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        argv, input=stdin, env={**os.environ, **(env or {})}, capture_output=True, text=True
    )
    if done.returncode:
        output = (done.stdout + done.stderr)[-3000:]
        raise LabError(f"{' '.join(map(str, argv))} exited {done.returncode}:\n{output}")
    return done.stdout


# crun refuses hybrid cgroups, which runc accepts.
PODMAN = ("podman", "--runtime", "runc")
# Go programs that live for a minute at most need not spend much of it on collecting garbage, or on
# waking threads that find no work. This takes a third off each start of podman or kubectl.
THRIFTY_GO = {"GOGC": "500", "GOMAXPROCS": "1"}
# podman's default limits are above what some machines permit.
LIMITS = ("--ulimit", "nofile=4096:4096", "--ulimit", "nproc=4096:4096")


def podman(*argv: str | Path) -> str:
    return run(*PODMAN, *argv, env=THRIFTY_GO)


def keygen(path: Path) -> str:
    """Make an SSH key, and return its public half."""
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path)
    return Path(f"{path}.pub").read_text()


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def unmet_need() -> str | None:
    """Why this machine cannot run a lab, if it cannot."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        return f"{', '.join(missing)} not found: run `make setup`"
    if os.geteuid():
        return "the lab needs root, to build images and to run systemd in containers"
    return None


def debian_archives() -> tuple[str, str]:
    """Debian's main and security archives: this machine's own mirrors, if it has any."""
    text = "".join(
        re.sub(r"#.*", "", path.read_text())
        for path in [Path("/etc/apt/sources.list"), *Path("/etc/apt/sources.list.d").glob("*")]
        if path.suffix in (".list", ".sources") and path.is_file()
    )

    def find(name: str) -> str:
        found = re.search(rf"https?://[^/\s]+/{name}(?=/?\s)", text)
        return found[0] if found else f"http://deb.debian.org/{name}"

    return find("debian"), find("debian-security")


@contextmanager
def host_lock(name: str = "cache") -> Iterator[None]:
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


@contextmanager
def building(target: Path) -> Iterator[Path]:
    """A scratch folder that becomes `target` only if the block finishes."""
    scratch = target.with_name(target.name + ".partial")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    yield scratch
    scratch.rename(target)
