"""Build small Debian packages and signed apt repositories."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from email.utils import formatdate
from functools import cache
from pathlib import Path

from lab.host import run
from lab.signing import gpg


@cache
def architecture() -> str:
    return run("dpkg", "--print-architecture").strip()


@dataclass
class Package:
    name: str
    version: str
    depends: str = ""
    files: dict[str, str | bytes] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    provides: str = ""
    exclusive: str = ""  # virtual names that only one installed package may have
    breaks: str = ""
    replaces: str = ""

    def control(self) -> str:
        fields = {
            "Package": self.name,
            "Version": self.version,
            "Architecture": architecture(),
            "Maintainer": "provisioner lab <lab@example.com>",
            "Depends": self.depends,
            "Provides": ", ".join(filter(None, [self.provides, self.exclusive])),
            "Conflicts": self.exclusive,
            "Replaces": ", ".join(filter(None, [self.replaces, self.exclusive])),
            "Breaks": self.breaks,
            "Description": "stand-in package of the provisioner lab",
        }
        return "".join(f"{key}: {value}\n" for key, value in fields.items() if value)

    def write_files(self, root: Path, more: dict[str, str] | None = None) -> None:
        root.mkdir(exist_ok=True)
        for name, body in {**self.files, **(more or {})}.items():
            data = body.encode() if isinstance(body, str) else body
            path = root / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o755 if data.startswith(b"#!") else 0o644)

    def build(self, folder: Path) -> Path:
        scripts = {
            f"/DEBIAN/{name}": f"#!/bin/sh\nset -e\n{s}\n" for name, s in self.scripts.items()
        }
        target = folder / f"{self.name}_{self.version}.deb"
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as root:
            self.write_files(Path(root), {**scripts, "/DEBIAN/control": self.control()})
            os.chmod(root, 0o755)
            run("dpkg-deb", "-Zgzip", "-z1", "--root-owner-group", "--build", root, target)
        return target


def publish(root: Path, packages: Iterable[Package]) -> list[str]:
    """Put packages in the repository's pool, and return their index entries."""
    entries = []
    with ThreadPoolExecutor(4) as pool:
        built = list(pool.map(lambda package: (package, package.build(root / "pool")), packages))
    for package, path in built:
        data = path.read_bytes()
        entries.append(
            f"{package.control()}Filename: pool/{path.name}\nSize: {len(data)}\n"
            f"SHA256: {hashlib.sha256(data).hexdigest()}\n"
        )
    return entries


def write_suite(root: Path, origin: str, suite: str, components: dict[str, list[str]]) -> None:
    header = (
        f"Origin: {origin}\nLabel: {origin}\nSuite: {suite}\nCodename: {suite}\n"
        f"Components: {' '.join(components)}\nArchitectures: {architecture()}\n"
    )
    indexes = {f"{name}/binary-{architecture()}/Packages": e for name, e in components.items()}
    _write_release(root / "dists" / suite, header, indexes)


def write_flat(root: Path, origin: str, packages: Iterable[Package]) -> None:
    _write_release(root, f"Origin: {origin}\n", {"Packages": publish(root, packages)})


def _write_release(folder: Path, header: str, indexes: dict[str, list[str]]) -> None:
    release = f"{header}Date: {formatdate(usegmt=True)}\nSHA256:\n"
    for name, entries in indexes.items():
        data = "\n".join(entries).encode()
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        release += f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}\n"
    signer = "archive" if folder.parent.name == "dists" else "vendor"
    (folder / "InRelease").write_text(gpg(signer, "--clearsign", stdin=release))
