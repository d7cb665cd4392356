"""Real packages from Debian's archive, fetched once and served to the nodes from a folder."""

import hashlib
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab import kernels
from lab.debs import Package, architecture, write_suite
from lab.host import CACHE, DEBIAN_KEYRING, building, debian_archives, host_lock, run, say

COMPONENTS = ("main", "contrib", "non-free", "non-free-firmware")
USERSPACE = ("nvidia-smi", "libcuda1", "libnvidia-encode1", "nvidia-persistenced")


@contextmanager
def _apt_root(sources: list[tuple[str, str]], status: str) -> Iterator[Path]:
    """An apt state of its own, so that this machine's is neither read nor changed."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name in ("etc/apt/apt.conf.d", "var/lib/apt/lists", "var/cache/apt/archives/partial"):
            (root / name).mkdir(parents=True)
        (root / "status").write_text(status)
        (root / "etc/apt/sources.list").write_text(
            "".join(
                f"deb [signed-by={DEBIAN_KEYRING}] {url} {suite} {' '.join(COMPONENTS)}\n"
                for url, suite in sources
            )
        )
        # A mirror may lag by weeks. Its signed, older packages serve a throwaway node as well.
        (root / "apt.conf").write_text(
            'Acquire::Check-Valid-Until "false";\n'
            f'Dir "{root}"; Dir::State::status "{root}/status"; Acquire::Languages "none";\n'
            'Acquire::Retries "3"; APT::Sandbox::User "root"; APT::Install-Recommends "false";\n'
        )
        _apt_get(root, "update", "--error-on=any")
        yield root


def _apt_get(root: Path, *argv: str) -> None:
    run("env", "-C", root, "apt-get", "-qy", *argv, env={"APT_CONFIG": str(root / "apt.conf")})


def _field(entry: str, name: str) -> str:
    found = re.search(rf"^{name}: (.*)", entry, re.MULTILINE)
    return found[1] if found else ""


def download(suite: str, status: str, target: Path) -> None:
    """Both driver flavours, DKMS and the kernel headers, as `target`/pool and index entries."""
    say(f"downloading NVIDIA's packages from Debian {suite}")
    main, security = debian_archives()
    sources = [(main, suite), (security, f"{suite}-security")]
    with _apt_root(sources, status) as root, building(target) as folder:
        fetch = ("install", "--download-only", f"linux-headers-{architecture()}", *USERSPACE)
        # The open module can lag the security archive. It then needs the older libraries, and
        # may not build on the newer kernel, so nodes run that of the last point release.
        pin = "Package: {}\nPin: release l=Debian\nPin-Priority: 990\n"
        for names, module in (
            ("linux-*", "nvidia-kernel-dkms"),
            ("linux-* *nvidia* libcuda* libnvcuvid*", "nvidia-open-kernel-dkms"),
        ):
            (root / "etc/apt/preferences").write_text(pin.format(names))
            _apt_get(root, *fetch, module)
        debs = {
            tuple(run("dpkg-deb", "-W", path).split()): path
            for path in (root / "var/cache/apt/archives").glob("*.deb")
        }
        # Trixie's headers depend on the kernel image, which the nodes have as a stand-in.
        debs = {
            (name.split(":")[0], version): path
            for (name, version), path in debs.items()
            if not name.startswith("linux-image-")
        }
        (folder / "pool").mkdir()
        indexes = defaultdict(list)
        for index in (root / "var/lib/apt/lists").glob("*_Packages"):
            pocket, component = index.name.split("_dists_")[1].split("_")[:2]
            for entry in index.read_text().split("\n\n"):
                if path := debs.pop((_field(entry, "Package"), _field(entry, "Version")), None):
                    name = Path(_field(entry, "Filename")).name
                    shutil.move(path, folder / "pool" / name)
                    entry = re.sub(r"(?m)^Filename: .*", f"Filename: pool/{name}", entry)
                    indexes[f"{pocket}_{component}"].append(entry + "\n")
        for name, entries in indexes.items():
            (folder / f"{name}.index").write_text("\n".join(entries))


def write_archive(suite: str, downloads: Path, root: Path) -> None:
    shutil.copytree(downloads / "pool", root / "pool", copy_function=os.link)
    for pocket in (suite, f"{suite}-security"):
        components = {
            component: [path.read_text() for path in downloads.glob(f"{pocket}_{component}.index")]
            for component in COMPONENTS
        }
        write_suite(root, "Debian", pocket, components)


def shipped_kernel(downloads: Path) -> list[Package]:
    """A stand-in image of the kernel whose real headers were downloaded."""
    entries = "\n".join(path.read_text() for path in downloads.glob("*.index")).split("\n\n")
    meta = next(e for e in entries if _field(e, "Package") == f"linux-headers-{architecture()}")
    release = _field(meta, "Depends").split()[0].removeprefix("linux-headers-")
    version = _field(meta, "Version")
    return [
        kernels.image(release, version),
        Package(f"linux-image-{architecture()}", version, f"linux-image-{release}"),
    ]


def program(suite: str, package: str, name: str) -> Path:
    """One program out of a package, such as unstable's containerd 2, which runs on any node."""
    target = CACHE / f"program-{suite}-{package}"
    with host_lock():
        if not target.exists():
            with _apt_root([(debian_archives()[0], suite)], "") as root, building(target) as folder:
                _apt_get(root, "download", package)
                run("dpkg-deb", "-x", next(root.glob("*.deb")), folder)
    return next(target.glob(f"usr/*bin/{name}"))


def packages(suite: str, status: str, names: tuple[str, ...]) -> Path:
    """A folder of these packages, and of all they need that this dpkg status file lacks."""
    present = sorted(re.findall(r"(?m)^Package: (.*)", status))
    digest = hashlib.sha256(" ".join([*names, *present]).encode()).hexdigest()[:12]
    target = CACHE / f"packages-{suite}-{digest}"
    with host_lock():
        if not target.exists():
            sources = [(debian_archives()[0], suite)]
            with _apt_root(sources, status) as root, building(target) as folder:
                _apt_get(root, "install", "--download-only", *names)
                for path in (root / "var/cache/apt/archives").glob("*.deb"):
                    shutil.move(path, folder / path.name)
    return target
