"""apt, run against the node's own state or against a throwaway copy of it."""

import glob
import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from typing import Any, Dict, Iterator, List, Sequence

from .network import Network
from .shell import Output, put, read, run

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


class Apt:
    def __init__(self, folder: str, network: Network) -> None:
        self.folder, self.network = folder, network
        self._config = os.path.join(folder, "apt.conf")
        self.configure('APT::Install-Recommends "false"; APT::Get::AutomaticRemove "false";')
        self.configure('Acquire::Retries "2"; Acquire::http::Timeout "30";')
        if network.proxy:
            # Left empty, apt takes the proxy from the environment, which keeps it off the disk.
            self.configure('Acquire::http::Proxy ""; Acquire::https::Proxy "";')
        if network.ca:
            trusted = (read("/etc/ssl/certs/ca-certificates.crt") or "") + "\n" + network.ca
            self.configure(f'Acquire::https::CaInfo "{self._file("ca.pem", trusted.encode())}";')

    def _file(self, name: str, data: bytes) -> str:
        path = os.path.join(self.folder, name)
        put(path, data)
        return path

    def configure(self, line: str) -> None:
        with open(self._config, "a") as handle:
            handle.write(line + "\n")

    def command(self, program: str, *argv: str) -> List[str]:
        return [program, "-q", "-c", self._config, *argv]

    def download(self, *argv: str, timeout: float) -> Output:
        done = run(self.command("apt-get", *argv), timeout, self.network.environment())
        return Output(done.rc, self.network.scrub(done.out), self.network.scrub(done.err))

    def simulate(self, wish: Dict[str, Any]) -> Output:
        return run(self.command("apt-get", "--simulate", *request(wish)), 300)

    def prefer(self, versions: Dict[str, str]) -> None:
        """Make apt choose these versions, above any pin of the node's, for our commands only."""
        text = "".join(
            f"Package: {name}\nPin: version {version}\nPin-Priority: 1001\n\n"
            for name, version in sorted(versions.items())
        )
        text += read("/etc/apt/preferences") or ""
        self.configure(f'Dir::Etc::preferences "{self._file("preferences", text.encode())}";')

    def disregard_holds(self, names: Sequence[str]) -> None:
        """Work from a copy of dpkg's state in which `names` are not held."""
        status = re.sub(
            r"(?m)^Package: (\S+)\n((?:.+\n)*?)Status: hold",
            lambda m: m.group()[:-4] + "install" if m.group(1) in names else m.group(),
            read("/var/lib/dpkg/status") or "",
        )
        self.configure(f'Dir::State::status "{self._file("status", status.encode())}";')

    def isolate(self, sources: Sequence[Dict[str, Any]], with_own: bool) -> None:
        """Switch to throwaway lists and caches, with `sources` added to the node's or alone."""
        for name in ("lists/partial", "cache/archives/partial", "sources", "log"):
            os.makedirs(os.path.join(self.folder, name))
        self.configure(
            f'Dir::State::lists "{self.folder}/lists"; Dir::Cache "{self.folder}/cache";\n'
            f'Dir::Etc::sourceparts "{self.folder}/sources"; Dir::Log "{self.folder}/log";\n'
            'Debug::NoLocking "true"; Acquire::Languages "none";'
        )
        indexes = [*_UNUSED_INDEXES, *(f"DEP-11-icons{size}" for size in _ICONS)]
        for name in [*_HOOKS, *(f"Acquire::IndexTargets::deb::{index}" for index in indexes)]:
            self.configure(f"#clear {name};")
        if with_own:
            for path in glob.glob(SOURCES + "/*"):
                if path not in [source["path"] for source in sources]:
                    os.symlink(path, os.path.join(self.folder, "sources", os.path.basename(path)))
            # With the node's lists to start from, only what changed is downloaded.
            for pattern in ("*Release*", "*_Packages*"):
                for path in glob.glob("/var/lib/apt/lists/" + pattern):
                    shutil.copy2(path, os.path.join(self.folder, "lists"))
        else:
            self.configure(f'Dir::Etc::sourcelist "{self._file("empty.list", b"")}";')
        for source in sources:
            text, key = source["text"], self.network.key(source)
            if key:
                scratch = self._file(os.path.basename(source["key_path"]), key)
                text = text.replace(source["key_path"], scratch)
            self._file("sources/" + os.path.basename(source["path"]), text.encode())


def request(wish: Dict[str, Any]) -> List[str]:
    options = ["--allow-downgrades", *(["--fix-broken"] if wish["finish"] else [])]
    action = "dist-upgrade" if wish["upgrade"] else "install"
    return [*options, action, "--", *wish["install"], *(name + "-" for name in wish["remove"])]


def operations(simulation: str) -> List[str]:
    """What a simulated transaction does, as `name=version` and `name-`."""
    installs = re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", simulation)
    removals = re.findall(r"(?m)^(?:Remv|Purg) (\S+)", simulation)
    return sorted({f"{name}={version}" for name, version in installs} | {n + "-" for n in removals})


def complaints(done: Output) -> str:
    """The lines of apt's output that say what went wrong."""
    lines = [
        line.strip()
        for line in (done.out + "\n" + done.err).splitlines()
        if re.match(r"[EW]: |Err:|\s+(\S+ : )?(Depends|Conflicts|Breaks): ", line)
    ]
    return "\n".join(lines[:12]) or (done.tail() if done.rc else "")


@contextmanager
def session(network: Dict[str, Any]) -> Iterator[Apt]:
    with tempfile.TemporaryDirectory(prefix="provisioner-", dir="/var/tmp") as folder:
        # apt downloads and verifies as an unprivileged user.
        os.chmod(folder, 0o755)
        yield Apt(folder, Network(network))
