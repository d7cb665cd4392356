"""dnf 4, as a command."""

import glob
import os
import re
import shutil
from fnmatch import fnmatchcase
from typing import Dict, List, Sequence, Set

from provisioner.packaging.node import dnf_output, exclusions, ini
from provisioner.packaging.node.base import Installed, Manager, Sources, Transaction
from provisioner.packaging.node.kernel_names import SIDE_BY_SIDE
from provisioner.packaging.node.rpms import (
    PLUGINS,
    Rpm,
    are_locks_enforced,
    installed_rpms,
    lock_lines,
    lock_list,
    locks_without,
    plugin_folders,
)
from provisioner.remote import journal
from provisioner.remote.network import Network
from provisioner.remote.shell import Failure, Output, Reply, put, read, run

REPOSITORIES = "/etc/yum.repos.d"
_CANDIDATES = ("kernel*", "*nvidia*", "cuda-drivers*", "dkms", "gcc-c++", "nvlsm", "libnvsdm*")
# They write redhat.repo, product certificates or caches whenever dnf runs.
_WRITING_PLUGINS = "subscription-manager,product-id,upload-profile,generate_completion_cache"
# dnf calls pre_transaction while it holds the lock of rpm's database, just before rpm starts.
_GUARD_PLUGIN = """\
import subprocess
import dnf

class Guard(dnf.Plugin):
    name = "provisioner-guard"

    def pre_transaction(self):
        if subprocess.call({command!r}, shell=True):
            raise dnf.exceptions.Error("the GPUs are in use")
"""


def _spec(item: str) -> str:
    """`NAME[:ARCHITECTURE][=VERSION]`, as dnf and rpm write it."""
    qualified, _, version = item.partition("=")
    name, _, architecture = qualified.partition(":")
    spec = f"{name}-{version}" if version else name
    return f"{spec}.{architecture}" if architecture else spec


def _unfinished() -> Dict[str, str]:
    """The versions that a transaction of ours was installing when it was cut off."""
    operations = journal.load().get("transaction") or ()
    return dict(operation.split("=") for operation in operations if "=" in operation)


def _public_text(path: str) -> str:
    """A .repo file. Someone else's may hold a password, so only a few of its options are kept."""
    text = read(path) or ""
    if "/provisioner-" in path:
        return text
    lines = []
    for id, options in ini.sections(text).items():
        lines.append(f"[{id}]")
        for name in ("baseurl", "mirrorlist", "metalink", "enabled"):
            if name in options:
                lines.append(f"{name}={ini.first_word(options[name])}")
    return "\n".join(lines)


class Dnf(Manager):
    LOCKED = r"already locked by|Failed to obtain the transaction lock"
    LOCK_SECONDS = 90
    ERRORS = (
        r"Error|\s*(Problem|- |The application with PID)|No match for|All matches|.*already locked"
    )
    OWNER_QUERY = ("rpm", "--query", "--file", "--queryformat=%{NAME}\n")

    def __init__(self, folder: str, network: Network) -> None:
        super().__init__(folder, network)
        self._options = ["--color=never"]
        self.simulated: List[str] = []
        # No old kernel is removed, and a dead repository stops only what needs it.
        self._set("install_weak_deps=0", "installonly_limit=0", "clean_requirements_on_remove=0")
        self._set("exit_on_lock=1", "*.skip_if_unavailable=1")
        if network.proxy:
            # Left empty, dnf takes the proxy from the environment, which no process list shows.
            self._set("proxy=")
        if network.ca:
            self._set("sslcacert=" + self.trusted_certificates("/etc/pki/tls/certs/ca-bundle.crt"))

    def _set(self, *settings: str) -> None:
        self._options += ["--setopt=" + setting for setting in settings]

    def _command(self, *argv: str) -> List[str]:
        return ["dnf", *self._options, *argv]

    @classmethod
    def installed(cls) -> List[Installed]:
        locks = [line for line in lock_lines() if line and line[0] not in "#!"]
        planned = _unfinished()

        def described(rpm: Rpm) -> Installed:
            # Matching is slow, so only the lines that could be about this package are tried.
            possible = (line for line in locks if rpm.package in line or "*" in line[:-1])
            selection = "h" if any(map(rpm.is_locked_by, possible)) else "i"
            state = "U" if planned.get(rpm.name) == rpm.version else "i"
            is_native = rpm.architecture in ("noarch", os.uname().machine)
            architecture = "all" if is_native else rpm.architecture
            return Installed(selection + state, rpm.name, architecture, rpm.version)

        return [described(rpm) for rpm in installed_rpms()]

    @classmethod
    def configuration(cls) -> Reply:
        paths = sorted(glob.glob(REPOSITORIES + "/*.repo"))
        return {
            "sources": {path: _public_text(path) for path in paths},
            "keys": glob.glob("/etc/pki/rpm-gpg/RPM-GPG-KEY-provisioner-*"),
            "exclusions": exclusions.of_dnf(lock_list()),
            "can_hold": are_locks_enforced(),
        }

    @classmethod
    def dependencies(cls, names: Set[str]) -> Dict[str, List[str]]:
        form = "%{NAME} %{ARCH} [%{REQUIRENAME} ]\n"
        specs = [_spec(name) for name in sorted(names)]
        found = {}
        # A package that a running transaction has just removed is no failure.
        for line in run(["rpm", "-q", "--qf", form, "--", *specs], 60).out.splitlines():
            package, architecture, *needed = line.split()
            qualified = {Rpm(name.partition("(")[0], "", "", architecture).name for name in needed}
            name = Rpm(package, "", "", architecture).name
            if name in names:
                found[name] = sorted(names & qualified - {name})
        return found

    @classmethod
    def module_owners(cls, paths: List[str]) -> Dict[str, str]:
        real = {path: os.path.realpath(path) for path in paths}
        form = "[%{=NAME} %{FILENAMES}\n]"
        # rpm's exit code counts the files that no package owns.
        done = run(["rpm", "-qf", "--qf", form, "--", *sorted(set(real.values()))], 120)
        if done.rc < 0:
            raise Failure(done.err)
        rows = set(re.findall(r"(?m)^(\S+) (/\S+\.ko\S*)$", done.out))
        known = {os.path.realpath(path): name for name, path in rows}
        return {path: known[real[path]] for path in paths if real[path] in known}

    @classmethod
    def mark(cls, names: List[str], held: bool) -> None:
        # `dnf versionlock add` would need every repository to answer, and locks all kernels.
        if lock_list():
            added = [rpm.spec + ".*" for rpm in installed_rpms() if held and rpm.name in names]
            kept = [line for line in locks_without(names) if line not in added]
            put(lock_list(), "".join(line + "\n" for line in [*kept, *sorted(set(added))]).encode())

    def isolate(self, sources: Sources, with_own: bool) -> None:
        cache = self.folder + "/cache"
        folder = self.folder + "/repos"
        os.makedirs(folder)
        if with_own:
            for path in glob.glob(REPOSITORIES + "/*.repo"):
                if path not in [source["path"] for source in sources]:
                    os.symlink(path, os.path.join(folder, os.path.basename(path)))
            if os.path.isdir("/var/cache/dnf"):
                # With the node's metadata to start from, only what changed is downloaded.
                shutil.copytree(
                    "/var/cache/dnf",
                    cache,
                    symlinks=True,
                    ignore=shutil.ignore_patterns("packages", "*.pid", "pubring"),
                )
        self.place(sources, "repos")
        self._set(f"cachedir={cache}", f"reposdir={folder}")
        self._set(f"logdir={self.folder}/log", f"persistdir={self.folder}/state")
        self._options.append("--disableplugin=" + _WRITING_PLUGINS)

    def disregard_holds(self, names: Sequence[str]) -> None:
        if lock_list():
            locks = self.temporary_file("locks", "\n".join(locks_without(names)).encode())
            shutil.copytree(PLUGINS, self.folder + "/plugins")
            self.temporary_file(
                "plugins/versionlock.conf", f"[main]\nenabled=1\nlocklist={locks}\n".encode()
            )
            self._set(f"pluginconfpath={self.folder}/plugins")

    def refresh(self, strict: bool) -> Output:
        options = ["--setopt=*.skip_if_unavailable=0"] if strict else []
        done = self.run_online(self._command(*options, "--assumeyes", "--refresh", "makecache"))
        self.use_downloaded_indexes()
        return done

    def use_downloaded_indexes(self) -> None:
        # Without keepcache, each step would delete the downloads of the next.
        self._set("*.metadata_expire=-1", "keepcache=1")

    def _run_before_changes(self, command: str) -> None:
        plugin = _GUARD_PLUGIN.format(command=command)
        own = os.path.dirname(self.temporary_file("guard/provisioner_guard.py", plugin.encode()))
        # Where plugins are off there are no other folders, so only the guard is loaded.
        self._set("plugins=1", "pluginpath=" + ",".join([*plugin_folders(), own]))

    def _available(self, patterns: Sequence[str], *options: str) -> List[List[str]]:
        form = "%{name} %{epoch} %{version}-%{release} %{arch} %{repoid}"
        visible = ("--disableplugin=versionlock", "--setopt=*.module_hotfixes=1", *options)
        machine = "--arch=noarch,i686," + os.uname().machine
        done = self.run_online(
            self._command(*visible, "-qy", "repoquery", machine, "--qf", form, *patterns)
        )
        if done.rc:
            raise Failure(self.complaints(done))
        return [words for words in map(str.split, done.out.splitlines()) if len(words) == 5]

    def enable(self, repositories: Sequence[str]) -> None:
        self._options += ["--enablerepo=" + name for name in repositories]

    def offers(self, pattern: str, globs: Sequence[str]) -> Reply:
        def is_asked(name: str) -> bool:
            return bool(re.fullmatch(pattern, name)) or any(fnmatchcase(name, g) for g in globs)

        def listed(*options: str) -> List[List[str]]:
            found = self._available([*_CANDIDATES, *globs], *options)
            rows = [(Rpm(*row[:4]), row[4]) for row in found]
            return [[r.name, r.version, repo] for r, repo in rows if is_asked(r.name.split(":")[0])]

        visible = listed()
        everything = listed("--disableexcludes=all") if exclusions.of_dnf(lock_list()) else visible
        shown = set(map(tuple, visible))
        return {"rpms": everything, "hidden": [r for r in everything if tuple(r) not in shown]}

    def prepare(self, transaction: Transaction) -> None:
        self.enable(transaction["enable"])
        self._options += ["--disablerepo=" + name for name in transaction["disable"]]
        # The stream is enabled only for real, so until then its packages have to be made visible.
        self._set(*(name + ".module_hotfixes=1" for name in transaction["unfiltered"]))
        prefer = transaction["prefer"]
        names = [_spec(name) for name in sorted(prefer)]
        others = [Rpm(*row[:4]) for row in self._available(names)] if names else []
        unwanted = {rpm.spec for rpm in others if prefer.get(rpm.name, rpm.version) != rpm.version}
        self._options += ["--exclude=" + spec for spec in sorted(unwanted)]

    def _steps(self, transaction: Transaction) -> List[List[str]]:
        """The dnf commands that make up the transaction."""
        specs = [_spec(item) for item in transaction["install"]]
        steps = [["upgrade"]] if transaction["upgrade"] else []
        # Packages that a new driver replaces are not removed first, since dnf would take the half
        # of the driver that depends on them too.
        if transaction["remove"] and not transaction["replaces"]:
            steps.insert(0, ["remove", *map(_spec, transaction["remove"])])
        if specs:
            steps.append(["install", "--allowerasing", *specs])
        return steps

    def simulate(self, transaction: Transaction) -> List[str]:
        found = {name + "-" for name in transaction["remove"]}
        for step in self._steps(transaction):
            done = self.run_online(self._command("--assumeno", *step))
            if not dnf_output.was_solved(done):
                raise Failure(self.complaints(done))
            found.update(dnf_output.operations(done.out))
        self.simulated = sorted(found)
        return self.simulated

    def simulate_upgrade(
        self, keep: Sequence[str], release: Sequence[str], disable: Sequence[str]
    ) -> List[str]:
        self.disregard_holds(release)
        # A kernel of a line that the node does not boot is kept too, or it could take over.
        kept = {
            rpm.package
            for rpm in installed_rpms()
            if rpm.name in keep or SIDE_BY_SIDE.fullmatch(rpm.package)
        }
        self._options += ["--exclude=" + name for name in sorted(kept)]
        self._options += ["--disablerepo=" + name for name in disable]
        # With --nobest, what would need one of the kept packages to move stays as it is.
        done = self.run_online(self._command("--assumeno", "--nobest", "upgrade"))
        if not dnf_output.was_solved(done):
            raise Failure(self.complaints(done))
        return dnf_output.operations(done.out)

    def upgradable(self) -> List[str]:
        form = "%{name} %{epoch} %{version}-%{release} %{arch}"
        done = self.run_online(self._command("-qy", "repoquery", "--upgrades", "--qf", form))
        if done.rc:
            raise Failure(self.complaints(done))
        return [Rpm(*row).name for row in map(str.split, done.out.splitlines()) if len(row) == 4]

    def download(self, transaction: Transaction) -> str:
        steps = [step for step in self._steps(transaction) if step[0] != "remove"]
        return "".join(self.fetch(self._command("-y", "--downloadonly", *step)) for step in steps)

    def recover(self, strict: bool) -> bool:
        """rpm keeps no note of a transaction that was cut off, so the journal does."""
        planned = _unfinished()
        rpms = [rpm for rpm in installed_rpms() if rpm.name in planned]
        reached = [rpm for rpm in rpms if rpm.version == planned[rpm.name]]
        names = {rpm.name for rpm in reached}
        old_versions = [rpm.spec for rpm in rpms if rpm.name in names and rpm not in reached]
        if old_versions:
            self.run_logged(["rpm", "--erase", "--nodeps", "--", *old_versions], {}, strict)
        if reached:
            # Their last scripts have not run.
            self.refresh(strict=False)
            visible = ("--disableplugin=versionlock", "--setopt=*.module_hotfixes=1", "--assumeyes")
            again = [*visible, "reinstall", *(rpm.spec for rpm in reached)]
            self.run_online(self._command("--downloadonly", *again))
            self.run_logged(self._command(*again), {}, strict)
        with journal.editing() as record:
            record["transaction"] = None
        return bool(planned)

    def carry_out(self, transaction: Transaction) -> None:
        with journal.editing() as record:
            record["transaction"] = self.simulated
        try:
            self._carry_out(transaction)
        finally:
            with journal.editing() as record:
                record["transaction"] = None

    def _has_streams(self) -> bool:
        """A mirror that was made with createrepo alone has the packages, and no streams."""
        done = self.run_online(self._command("--assumeyes", "module", "list", "nvidia-driver"))
        return not dnf_output.found_no_module(done)

    def _carry_out(self, transaction: Transaction) -> None:
        if transaction["stream"] and self._has_streams():
            for step in (
                ["reset", "nvidia-driver"],
                ["enable", "nvidia-driver:" + transaction["stream"]],
            ):
                self.run_logged(self._command("--assumeyes", "module", *step), {})
        for step in self._steps(transaction):
            self.run_logged(self._command("--assumeyes", *step), {})
        # `dnf install` removes only what conflicts. rpm refuses if anything needs the rest.
        rest = [
            f"{r.spec}.{r.architecture}"
            for r in installed_rpms()
            if r.name in transaction["remove"]
        ]
        if rest:
            self.run_logged(["rpm", "--erase", "--", *rest], {})
        self.run_online(self._command("clean", "packages"))
