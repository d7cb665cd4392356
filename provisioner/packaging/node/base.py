"""What apt and dnf have in common on a node."""

import os
import re
import time
from abc import ABC, abstractmethod
from typing import Any, Callable, Dict, List, NamedTuple, Sequence, Set

from provisioner.remote import gpu_users
from provisioner.remote.network import Network
from provisioner.remote.shell import (
    TIMED_OUT,
    Failure,
    Output,
    Reply,
    make_folder,
    put,
    read,
    run,
    tail,
)

LOG = "/var/log/provisioner/packages.log"
HOUR = 3600
Transaction = Dict[str, Any]  # the fields of questions.Transaction
Sources = Sequence[Dict[str, Any]]  # each as sources.Source describes itself


class Installed(NamedTuple):
    status: str  # as dpkg abbreviates it: `h` first if held, and `i` second if whole
    name: str  # with `:ARCHITECTURE` if that is not the machine's own
    architecture: str
    version: str

    @property
    def is_broken(self) -> bool:
        return self.status[1] != "i"

    @property
    def is_half_unpacked(self) -> bool:
        return "H" in self.status or "R" in self.status


class Manager(ABC):
    """Runs against the node's own state, or after `isolate` against a throwaway copy of it."""

    LOCKED = ""  # what it prints when another process has its lock
    LOCK_SECONDS = 0
    ERRORS = ""  # the lines of its output that say what went wrong
    OWNER_QUERY: Sequence[str] = ()  # the command that prints the package of a file

    def __init__(self, folder: str, network: Network) -> None:
        self.folder = folder
        self.network = network
        self._only_if_idle = False

    @classmethod
    @abstractmethod
    def installed(cls) -> List[Installed]: ...

    @classmethod
    @abstractmethod
    def configuration(cls) -> Reply:
        """Repository files without their secrets, key paths, exclusions, and if holds work."""

    @classmethod
    @abstractmethod
    def dependencies(cls, names: Set[str]) -> Dict[str, List[str]]:
        """For each of these installed packages, those among them that it depends on by name."""

    @classmethod
    @abstractmethod
    def module_owners(cls, paths: List[str]) -> Dict[str, str]:
        """The package of each kernel module that has one, or of the file that it links to."""

    @classmethod
    def owner(cls, path: str) -> str:
        """The package of any one file, even of one that was deleted. Empty if there is none.

        This reads the whole database, so the probe asks only once it has seen a fault.
        """
        # Packages may know a file by its name from before /lib was merged into /usr.
        other_name = path[len("/usr") :] if path.startswith("/usr/") else "/usr" + path
        for name in (path, other_name):
            done = run([*cls.OWNER_QUERY, name], 60)
            if done.rc == TIMED_OUT:
                raise Failure(done.err)
            if done.rc == 0:
                return done.out.splitlines()[-1].split(":")[0]
        return ""

    @classmethod
    @abstractmethod
    def mark(cls, names: List[str], held: bool) -> None:
        """Hold these packages, or release them."""

    @abstractmethod
    def isolate(self, sources: Sources, with_own: bool) -> None:
        """Switch to throwaway caches, with `sources` added to the node's or alone."""

    @abstractmethod
    def disregard_holds(self, names: Sequence[str]) -> None:
        """Treat these packages as not held, in our own commands only."""

    @abstractmethod
    def refresh(self, strict: bool) -> Output:
        """Download the indexes. With `strict`, any repository that fails is an error."""

    @abstractmethod
    def offers(self, pattern: str, globs: Sequence[str]) -> Reply:
        """The versions of the matching packages, and under `hidden` those that are excluded."""

    @abstractmethod
    def prepare(self, transaction: Transaction) -> None:
        """Apply its preferences and its choice of repositories, to our own commands only."""

    @abstractmethod
    def simulate(self, transaction: Transaction) -> List[str]:
        """What the transaction would do, as `name=version` and `name-`."""

    @abstractmethod
    def simulate_upgrade(
        self, keep: Sequence[str], release: Sequence[str], disable: Sequence[str]
    ) -> List[str]:
        """What an upgrade of all that can be upgraded would do. See `questions.upgrades`."""

    @abstractmethod
    def upgradable(self) -> List[str]:
        """After `simulate_upgrade`, the packages with a newer version, even one out of reach."""

    @abstractmethod
    def download(self, transaction: Transaction) -> str:
        """Download into the node's own cache. Returns the output, which has the size."""

    @abstractmethod
    def carry_out(self, transaction: Transaction) -> None:
        """Install from the cache, so that the packages' scripts never see the proxy's login."""

    def await_others(self) -> None:
        """Wait until no other process is installing. Only dpkg shows its work half done."""
        return None

    def use_downloaded_indexes(self) -> None:
        """Another session has just refreshed them, so this one does not."""
        return None

    def guard_changes(self, idle_test: str) -> None:
        """Change no package unless this shell command succeeds, once the lock is held."""
        self._only_if_idle = True
        self._run_before_changes(idle_test)

    @abstractmethod
    def _run_before_changes(self, command: str) -> None:
        """Have the package manager run it under its lock, and give up if it fails."""

    def enable(self, repositories: Sequence[str]) -> None:
        """Also use these repositories, which are turned off. Only dnf has such."""
        if repositories:
            raise Failure("repositories cannot be enabled by name here")

    def recover(self, strict: bool) -> bool:
        """Finish an interrupted transaction, if there is one."""
        return False

    def temporary_file(self, name: str, data: bytes) -> str:
        """Write a file in the temporary folder, and return its path."""
        path = os.path.join(self.folder, name)
        put(path, data)
        return path

    def place(self, sources: Sources, folder: str) -> None:
        """Put repository files in a throwaway folder, with their keys beside it."""
        for source in sources:
            text = source["text"]
            key = self.network.key(source)
            if key:
                scratch = self.temporary_file(os.path.basename(source["key_path"]), key)
                text = text.replace(source.get("shared_key_path", source["key_path"]), scratch)
            self.temporary_file(
                os.path.join(folder, os.path.basename(source["path"])), text.encode()
            )

    def trusted_certificates(self, system_bundle: str) -> str:
        return self.temporary_file(
            "ca.pem", f"{read(system_bundle) or ''}\n{self.network.ca}".encode()
        )

    @classmethod
    def retry_while_locked(cls, command: Callable[[], Output]) -> Output:
        """Wait while another process has the package manager. Its lock is never removed."""
        deadline = time.monotonic() + cls.LOCK_SECONDS
        while True:
            done = command()
            if not (done.rc and re.search(cls.LOCKED, done.out + done.err)):
                return done
            if time.monotonic() > deadline:
                waited = f"another process held the package manager for {cls.LOCK_SECONDS} s"
                raise Failure(f"{waited}:\n{cls.complaints(done)}")
            time.sleep(3)

    @classmethod
    def complaints(cls, done: Output) -> str:
        """What went wrong, in the package manager's words. Empty if nothing did."""
        output = (done.out + "\n" + done.err).splitlines()
        lines = [line.strip() for line in output if re.match(cls.ERRORS, line)]
        if lines:
            return "\n".join(lines[:12])
        return done.tail() if done.rc else ""

    def run_online(self, argv: List[str]) -> Output:
        """Run a command with the proxy, and keep the proxy's login out of its output."""

        def attempt() -> Output:
            done = run(argv, HOUR, self.network.environment())
            return Output(done.rc, self.network.scrub(done.out), self.network.scrub(done.err))

        return self.retry_while_locked(attempt)

    def fetch(self, argv: List[str]) -> str:
        done = self.run_online(argv)
        if done.rc:
            raise Failure("the packages could not be downloaded:\n" + self.complaints(done))
        return done.out

    def run_logged(self, argv: List[str], env: Dict[str, str], strict: bool = True) -> None:
        """Run a command that changes packages, with its output in LOG."""

        def attempt() -> Output:
            # dpkg and rpm run no command of ours. Neither of them waits long for its lock.
            if self._only_if_idle:
                gpu_users.require_idle()
            make_folder(os.path.dirname(LOG))
            with open(LOG, "w") as log:
                done = run(argv, 2 * HOUR, env, log)
            return Output(done.rc, "", (read(LOG) or "") + done.err)

        done = self.retry_while_locked(attempt)
        if done.rc and strict:
            errors = re.findall(
                r"(?m)^(?:dpkg: (?:error|dependency).*\n .*|E: .*|Error[!:] .*)", done.err
            )
            cause = [*errors[:6], build_log(done.err)] if errors else [tail(done.err, 8)]
            failed = f"{argv[0]} failed; its output is in {LOG} on the node:"
            raise Failure("\n".join(filter(None, [failed, *cause])))


def spellings(path: str) -> Set[str]:
    """The names under which a package may have a file, since /lib is a link to /usr/lib."""
    real = os.path.realpath(path)
    return {path, real, re.sub("^/usr/lib/", "/lib/", real)}


def build_log(output: str) -> str:
    """The first errors and the end of the build log that DKMS's output points to."""
    paths = re.findall(r"/var/lib/dkms/\S+/make\.log", output)
    if not paths:
        return ""
    # The long lines are the compiler's command lines.
    lines = [line for line in (read(paths[-1]) or "").splitlines() if 0 < len(line) < 400]
    errors = [line for line in lines[:-6] if "error:" in line][:4]
    return "\n".join([f"From {paths[-1]}:", *errors, *lines[-6:]])
