"""apt and dpkg."""

import glob
import os
import re
import shutil
from fnmatch import fnmatchcase
from typing import Dict, List, Sequence, Set

from provisioner.packaging.node import exclusions
from provisioner.packaging.node.base import Installed, Manager, Sources, Transaction, spellings
from provisioner.remote.network import Network
from provisioner.remote.redact import repository_urls
from provisioner.remote.shell import Failure, Output, Reply, must, read, run

SOURCES = "/etc/apt/sources.list.d"
LISTS = "/var/lib/apt/lists/"
STATUS = "/var/lib/dpkg/status"
_UNUSED_INDEXES = ("CNF", "Contents-deb", "Contents-udeb", "Contents-deb-legacy", "DEP-11")
_ICONS = ("", "-small", "-hidpi", "-large", "-large-hidpi")
_HOOKS = (
    "APT::Update::Pre-Invoke",
    "APT::Update::Post-Invoke",
    "APT::Update::Post-Invoke-Success",
    "APT::Update::Post-Invoke-Stats",
    "APT::Install::Pre-Invoke",
    "APT::Install::Post-Invoke-Success",
    "AptCli::Hooks",
)
# No question is asked, and needrestart restarts nothing.
QUIET = {
    "DEBIAN_FRONTEND": "noninteractive",
    "APT_LISTCHANGES_FRONTEND": "none",
    "NEEDRESTART_SUSPEND": "1",
    "NEEDRESTART_MODE": "l",
}
_KEEP_CONFIG = ("--force-confdef", "--force-confold")
# In the output of `apt-cache policy`.
_POLICY_OF_PACKAGE = re.compile(r"(?m)^(\S+):\n((?: .*\n)*)")
_PRIORITY = re.compile(r"(?m)^ [ *]{3} (\S+) (-?\d+)(?: \(phased.*)?$")
_FIRM_PRIORITY = 700
_KEYS = (
    "/etc/apt/keyrings/provisioner-*",
    "/usr/share/keyrings/cuda-*",
    "/usr/share/keyrings/nvidia-*",
)


def _qualified(name: str, architecture: str) -> str:
    """A package's name as apt prints it."""
    native = {"x86_64": "amd64", "aarch64": "arm64"}.get(os.uname().machine)
    return name if architecture in (native, "all") else f"{name}:{architecture}"


class Apt(Manager):
    # dpkg says "another process" or, from 1.22 on, names the program.
    LOCKED = "Could not get lock|locked by .*process"
    LOCK_SECONDS = 600  # a new cloud machine upgrades itself for minutes
    ERRORS = r"[EW]: |Err:|\s+(\S+ : )?(Depends|Conflicts|Breaks): "
    OWNER_QUERY = ("dpkg-query", "--search")

    def __init__(self, folder: str, network: Network) -> None:
        super().__init__(folder, network)
        self._config = os.path.join(folder, "apt.conf")
        self._set('APT::Install-Recommends "false"; APT::Get::AutomaticRemove "false";')
        self._set('Acquire::Retries "2"; Acquire::http::Timeout "30"; DPkg::Use-Pty "false";')
        for option in _KEEP_CONFIG:
            self._set(f'DPkg::Options:: "{option}";')
        if network.proxy:
            # Left empty, apt takes the proxy from the environment, which keeps it off the disk.
            self._set('Acquire::http::Proxy ""; Acquire::https::Proxy "";')
        if network.ca:
            bundle = self.trusted_certificates("/etc/ssl/certs/ca-certificates.crt")
            self._set(f'Acquire::https::CaInfo "{bundle}";')

    def _set(self, line: str) -> None:
        with open(self._config, "a") as handle:
            handle.write(line + "\n")

    def _command(self, program: str, *argv: str) -> List[str]:
        return [program, "-q", "-c", self._config, *argv]

    @classmethod
    def installed(cls) -> List[Installed]:
        if not shutil.which("dpkg-query"):
            return []
        form = "${db:Status-Abbrev}|${Package}|${Architecture}|${Version}\n"
        rows = [
            Installed(*x.split("|")) for x in must(["dpkg-query", "-Wf", form], 60).splitlines()
        ]
        return [
            row._replace(name=_qualified(row.name, row.architecture))
            for row in rows
            if row.status[1] not in "nc"  # not installed, or only its configuration is left
        ]

    @classmethod
    def dependencies(cls, names: Set[str]) -> Dict[str, List[str]]:
        form = "${Package};${Architecture};${Depends}\n"
        bare = sorted({name.partition(":")[0] for name in names})
        found = {}
        # A package that a running transaction has just removed is no failure.
        for line in run(["dpkg-query", "-Wf", form, "--", *bare], 60).out.splitlines():
            package, architecture, depends = line.split(";")
            needed = re.findall(r"(?:^|[,|] )([^\s,:]+)", depends)
            if _qualified(package, architecture) in names:
                qualified = {_qualified(name, architecture) for name in needed}
                found[_qualified(package, architecture)] = sorted(names & qualified)
        return found

    @classmethod
    def module_owners(cls, paths: List[str]) -> Dict[str, str]:
        # Ubuntu's kernels ship a few added modules of their own. Their lists are quick to read.
        lists = glob.glob(os.path.dirname(STATUS) + "/info/linux-modules-[0-9]*.list")
        known = {
            line: os.path.basename(path)[: -len(".list")]
            for path in lists
            for line in (read(path) or "").splitlines()
        }
        if not all(spellings(path) & known.keys() for path in paths):
            known = cls._search_modules()
        return {path: known[name] for path in paths for name in spellings(path) if name in known}

    @staticmethod
    def _search_modules() -> Dict[str, str]:
        # One pattern, since dpkg-query goes through all files for each. It exits 1 for no match.
        done = run(["dpkg-query", "--search", "*/lib/modules/*.ko*"], 120)
        if done.rc not in (0, 1):
            raise Failure(f"dpkg-query failed: {done.tail()}")
        return {path: name for name, path in re.findall(r"(?m)^([^\s:,]+)\S*: (/.*)", done.out)}

    @classmethod
    def configuration(cls) -> Reply:
        listed = [
            path for path in glob.glob(SOURCES + "/*") if path.endswith((".list", ".sources"))
        ]
        files = {
            path: re.sub(r"(?m)^[ \t]*#.*\n?|[ \t]#.*", "", read(path) or "")
            for path in ["/etc/apt/sources.list", *sorted(listed)]
        }
        return {
            "sources": files,
            "keys": [path for pattern in _KEYS for path in glob.glob(pattern)],
            "exclusions": exclusions.of_apt(),
            "can_hold": True,
        }

    @classmethod
    def mark(cls, names: List[str], held: bool) -> None:
        # apt-mark fails on a package that it has never heard of.
        names = sorted({package.name for package in cls.installed()}.intersection(names))
        if not names:
            return
        command = ["apt-mark", "hold" if held else "unhold", "--", *names]
        done = cls.retry_while_locked(lambda: run(command, 120))
        if done.rc:
            raise Failure(f"apt-mark failed: {done.tail()}")

    def isolate(self, sources: Sources, with_own: bool) -> None:
        for name in ("lists/partial", "cache/archives/partial", "sources", "log"):
            os.makedirs(os.path.join(self.folder, name))
        self._set(
            f'Dir::State::lists "{self.folder}/lists"; Dir::Cache "{self.folder}/cache";\n'
            f'Dir::Etc::sourceparts "{self.folder}/sources"; Dir::Log "{self.folder}/log";\n'
            'Debug::NoLocking "true"; Acquire::Languages "none";'
        )
        indexes = [*_UNUSED_INDEXES, *(f"DEP-11-icons{size}" for size in _ICONS)]
        for name in [*_HOOKS, *(f"Acquire::IndexTargets::deb::{index}" for index in indexes)]:
            self._set(f"#clear {name};")
        if with_own:
            for path in glob.glob(SOURCES + "/*"):
                if path not in [source["path"] for source in sources]:
                    os.symlink(path, os.path.join(self.folder, "sources", os.path.basename(path)))
            # With the node's lists to start from, only what changed is downloaded.
            for pattern in ("*Release*", "*_Packages*"):
                # The lists of a `file:` mirror are links, which dangle while it is not mounted.
                for path in filter(os.path.exists, glob.glob(LISTS + pattern)):
                    shutil.copy2(path, os.path.join(self.folder, "lists"))
        else:
            self._set(f'Dir::Etc::sourcelist "{self.temporary_file("empty.list", b"")}";')
        self.place(sources, "sources")

    def disregard_holds(self, names: Sequence[str]) -> None:
        self._pretend(released=names, held=())

    def _pretend(self, released: Sequence[str], held: Sequence[str]) -> None:
        """Give our own commands a copy of dpkg's status, with other holds."""
        stanzas = (read(STATUS) or "").split("\n\n")
        for index, stanza in enumerate(stanzas):
            fields = dict(re.findall(r"(?m)^(Package|Architecture): (\S+)", stanza))
            name = _qualified(fields.get("Package", ""), fields.get("Architecture", "all"))
            if name in released:
                stanzas[index] = re.sub(r"(?m)^Status: hold", "Status: install", stanza)
            elif name in held:
                stanzas[index] = re.sub(r"(?m)^Status: install", "Status: hold", stanza)
        status = self.temporary_file("status", "\n\n".join(stanzas).encode())
        self._set(f'Dir::State::status "{status}";')

    def await_others(self) -> None:
        self.run_online(self._command("apt-get", "check"))  # it takes the lock, and changes nothing

    def _run_before_changes(self, command: str) -> None:
        # Of all of apt's hooks, these come last before dpkg.
        self._set(f'DPkg::Pre-Install-Pkgs:: "{command}";')

    def refresh(self, strict: bool) -> Output:
        options = ["--error-on=any"] if strict else []
        return self.run_online(self._command("apt-get", "update", *options))

    def _apt_cache(self, verb: str, names: List[str], *options: str) -> str:
        return must(self._command("apt-cache", *options, verb, *names), 300) if names else ""

    def offers(self, pattern: str, globs: Sequence[str]) -> Reply:
        names = sorted(
            name
            for name in must(self._command("apt-cache", "pkgnames"), 300).split()
            if re.fullmatch(pattern, name) or any(fnmatchcase(name, each) for each in globs)
        )
        foreign = must(["dpkg", "--print-foreign-architectures"], 60).split()
        foreign_names = [
            f"{name}:{a}" for a in foreign for name in names if not name.startswith("linux-")
        ]
        records = self._apt_cache("show", names)
        policy = self._policy(names + foreign_names)
        return {
            "madison": repository_urls(self._apt_cache("madison", names + foreign_names)),
            "records": "\n".join(re.findall(r"(?m)^(?:Package|Version|Depends): .*", records)),
            "hidden": _forbidden(policy),
            "outranked": _outranked(policy),
        }

    def _policy(self, names: List[str]) -> str:
        """The priorities that the node's preferences give. Empty if it has none."""
        if not (read(exclusions.PREFERENCES) or exclusions.preference_parts()):
            return ""
        parts = os.path.join(self.folder, "preferences.d")
        os.makedirs(parts)
        for path in exclusions.preference_parts():
            shutil.copy(path, parts)
        return self._apt_cache("policy", names, "-o", "Dir::Etc::preferencesparts=" + parts)

    def prepare(self, transaction: Transaction) -> None:
        text = "".join(
            f"Package: {name}\nPin: version {version}\nPin-Priority: 1001\n\n"
            for name, version in sorted(transaction["prefer"].items())
        )
        text += read(exclusions.PREFERENCES) or ""
        self._set(f'Dir::Etc::preferences "{self.temporary_file("preferences", text.encode())}";')

    def _apt_get(self, transaction: Transaction, *mode: str) -> List[str]:
        options = [*mode, "--allow-downgrades"]
        if transaction["finish"]:
            options.append("--fix-broken")
        if transaction["reinstall"]:
            options.append("--reinstall")
        action = "dist-upgrade" if transaction["upgrade"] else "install"
        names = [*transaction["install"], *(name + "-" for name in transaction["remove"])]
        return self._command("apt-get", *options, action, "--", *names)

    def simulate(self, transaction: Transaction) -> List[str]:
        return self._simulated(self._apt_get(transaction, "--simulate"))

    def simulate_upgrade(
        self, keep: Sequence[str], release: Sequence[str], disable: Sequence[str]
    ) -> List[str]:
        self._pretend(released=release, held=keep)
        # Ubuntu phases an update in by each machine's id, so like nodes would get different ones.
        self._set('APT::Get::Never-Include-Phased-Updates "true";')
        return self._simulated(self._command("apt-get", "--simulate", "--with-new-pkgs", "upgrade"))

    def upgradable(self) -> List[str]:
        # `apt list --upgradable` has no stable output.
        command = self._command("apt-get", "--simulate", "--with-new-pkgs", "upgrade")
        lists = re.findall(
            r"(?m)^The following .*(?:kept back|due to phasing|be upgraded):\n((?: .*\n)+)",
            must(command, 300),
        )
        return " ".join(lists).split()

    def _simulated(self, command: List[str]) -> List[str]:
        done = run(command, 300)
        if done.rc:
            raise Failure(self.complaints(done))
        return operations(done.out)

    def download(self, transaction: Transaction) -> str:
        return self.fetch(self._apt_get(transaction, "--assume-yes", "--download-only"))

    def carry_out(self, transaction: Transaction) -> None:
        self.run_logged(self._apt_get(transaction, "--assume-yes"), QUIET)

    def recover(self, strict: bool) -> bool:
        if not (os.listdir("/var/lib/dpkg/updates") or run(["dpkg", "--audit"], 60).out.strip()):
            return False
        self.run_logged(["dpkg", *_KEEP_CONFIG, "--configure", "--pending"], QUIET, strict)
        return True


def _forbidden(policy: str) -> List[List[str]]:
    """The versions that have a negative priority."""
    return [
        [name, version]
        for name, table in _POLICY_OF_PACKAGE.findall(policy)
        for version, priority in _PRIORITY.findall(table)
        if int(priority) < 0
    ]


def _outranked(policy: str) -> List[List[str]]:
    """The versions that are newer than one to which the node's preferences keep the package.

    To prefer one repository, as NVIDIA's instructions do with 600, keeps it to no version.
    """
    found = []
    for name, table in _POLICY_OF_PACKAGE.findall(policy):
        chosen = dict(re.findall(r"(?m)^  (Installed|Candidate): (\S+)", table))
        candidate = chosen.get("Candidate")
        rows = _PRIORITY.findall(table)  # the newest first
        for index, (version, priority) in enumerate(rows):
            is_kept = version == chosen.get("Installed") or int(priority) >= _FIRM_PRIORITY
            if version == candidate and is_kept:
                found += [[name, newer] for newer, _ in rows[:index]]
    return found


def operations(simulation: str) -> List[str]:
    """From the output of `apt-get --simulate`."""
    installs = re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", simulation)
    removals = re.findall(r"(?m)^(?:Remv|Purg) (\S+)", simulation)
    return sorted({f"{name}={version}" for name, version in installs} | {n + "-" for n in removals})
