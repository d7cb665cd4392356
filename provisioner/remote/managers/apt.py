"""apt and dpkg."""

import glob
import os
import re
import shutil
from typing import List, Sequence

from ..network import Network
from ..redact import repository_urls
from ..shell import Failure, Output, Reply, must, read, run
from .base import Installed, Manager, Sources, Wish

SOURCES = "/etc/apt/sources.list.d"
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
_QUIET = {
    "DEBIAN_FRONTEND": "noninteractive",
    "APT_LISTCHANGES_FRONTEND": "none",
    "NEEDRESTART_SUSPEND": "1",
    "NEEDRESTART_MODE": "l",
}
_KEEP_CONFIG = ("--force-confdef", "--force-confold")


class Apt(Manager):
    LOCKED = "Could not get lock|locked by another process"
    LOCK_SECONDS = 600  # a new cloud machine upgrades itself for minutes
    ERRORS = r"[EW]: |Err:|\s+(\S+ : )?(Depends|Conflicts|Breaks): "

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
        return [row for row in rows if row.status[1] not in "nc"]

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
            "keys": glob.glob("/etc/apt/keyrings/provisioner-*"),
            "can_hold": True,
        }

    @classmethod
    def mark(cls, names: List[str], held: bool) -> None:
        # apt-mark fails on a package that it has never heard of.
        names = sorted({package.name for package in cls.installed()}.intersection(names))
        if not names:
            return
        command = ["apt-mark", "hold" if held else "unhold", "--", *names]
        done = cls.patiently(lambda: run(command, 120))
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
                for path in glob.glob("/var/lib/apt/lists/" + pattern):
                    shutil.copy2(path, os.path.join(self.folder, "lists"))
        else:
            self._set(f'Dir::Etc::sourcelist "{self.file("empty.list", b"")}";')
        self.place(sources, "sources")

    def disregard_holds(self, names: Sequence[str]) -> None:
        status = re.sub(
            r"(?m)^Package: (\S+)\n((?:.+\n)*?)Status: hold",
            lambda m: m.group()[:-4] + "install" if m.group(1) in names else m.group(),
            read("/var/lib/dpkg/status") or "",
        )
        self._set(f'Dir::State::status "{self.file("status", status.encode())}";')

    def refresh(self, strict: bool) -> Output:
        return self.online(self._command("apt-get", "update", *["--error-on=any"] * strict))

    def offers(self, pattern: str) -> Reply:
        def ask(verb: str, names: List[str]) -> str:
            return must(self._command("apt-cache", verb, *names), 300) if names else ""

        known = must(self._command("apt-cache", "pkgnames"), 300).split()
        names = sorted(name for name in known if re.fullmatch(pattern, name))
        records = ask("show", [n for n in names if n.startswith(("linux-", "libnvidia-compute"))])
        return {
            "madison": repository_urls(ask("madison", names)),
            "records": "\n".join(re.findall(r"(?m)^(?:Package|Version|Depends): .*", records)),
        }

    def prepare(self, wish: Wish) -> None:
        text = "".join(
            f"Package: {name}\nPin: version {version}\nPin-Priority: 1001\n\n"
            for name, version in sorted(wish["prefer"].items())
        )
        text += read("/etc/apt/preferences") or ""
        self._set(f'Dir::Etc::preferences "{self.file("preferences", text.encode())}";')

    def _request(self, wish: Wish, *options: str) -> List[str]:
        options += ("--allow-downgrades", *["--fix-broken"] * bool(wish["finish"]))
        options += ("--reinstall",) * wish["reinstall"]
        action = "dist-upgrade" if wish["upgrade"] else "install"
        names = [*wish["install"], *(name + "-" for name in wish["remove"])]
        return self._command("apt-get", *options, action, "--", *names)

    def simulate(self, wish: Wish) -> List[str]:
        done = run(self._request(wish, "--simulate"), 300)
        if done.rc:
            raise Failure(self.complaints(done))
        return operations(done.out)

    def download(self, wish: Wish) -> str:
        return self.fetch(self._request(wish, "--assume-yes", "--download-only"))

    def carry_out(self, wish: Wish) -> None:
        self.logged(self._request(wish, "--assume-yes"), _QUIET)

    def recover(self, strict: bool) -> bool:
        if not (os.listdir("/var/lib/dpkg/updates") or run(["dpkg", "--audit"], 60).out.strip()):
            return False
        self.logged(["dpkg", *_KEEP_CONFIG, "--configure", "--pending"], _QUIET, strict)
        return True


def operations(simulation: str) -> List[str]:
    installs = re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", simulation)
    removals = re.findall(r"(?m)^(?:Remv|Purg) (\S+)", simulation)
    return sorted({f"{name}={version}" for name, version in installs} | {n + "-" for n in removals})
