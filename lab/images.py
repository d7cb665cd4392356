"""Build, once, the image and the package mirror of each lab system."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from lab import debian, ubuntu, vendor
from lab.debs import Package, public_key
from lab.host import (
    CACHE,
    DEBIAN_KEYRING,
    LIMITS,
    PODMAN,
    building,
    debian_archives,
    host_lock,
    podman,
    run,
    say,
)
from lab.systems import System

HERE = Path(__file__).parent
MIRROR = "/srv/mirror"  # where a node sees its mirror
PACKAGES = (
    "systemd,systemd-sysv,dbus,openssh-server,sudo,python3,ca-certificates,kmod,containerd,"
    "procps,adduser,mount"
)


def prepare(system: System) -> tuple[str, Path]:
    """The system's image, and the folder to mount at MIRROR."""
    with host_lock():
        base = _base_image(system.suite)
        base_id = podman("image", "inspect", "--format", "{{.Id}}", base)[:12]
        sources = sorted(p for p in HERE.rglob("*") if p.is_file() and p.suffix != ".pyc")
        keys = public_key("archive") + public_key("vendor")
        stamp = _digest(b"".join(p.read_bytes() for p in sources) + (base_id + keys).encode())
        mirror = CACHE / f"mirror-{system.name}-{stamp}"
        image = f"localhost/provisioner-lab-{system.name}:{stamp}"
        if mirror.exists() and _exists(image):
            return image, mirror

        say(f"building the {system.name} image and its package mirror")
        shutil.rmtree(mirror, ignore_errors=True)
        with building(mirror) as folder:
            vendor.write_repositories(system, folder)
            if system.id == "ubuntu":
                ubuntu.write_archive(system, folder / "ubuntu")
                kernel = ubuntu.shipped_kernel(system)
            else:
                downloads = CACHE / f"downloads-{system.suite}-{base_id}"
                if not downloads.exists():
                    status = _run_in(base, "--rm", "--", "cat", "/var/lib/dpkg/status")
                    debian.download(system.suite, status, downloads)
                debian.write_archive(system.suite, downloads, folder / "debian")
                kernel = debian.shipped_kernel(downloads)
            _shape(system, base, image, kernel)
        _forget_older(system, stamp)
        return image, mirror


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _exists(image: str) -> bool:
    return subprocess.run([*PODMAN, "image", "exists", image]).returncode == 0


def _run_in(image: str, *argv: str) -> str:
    split = argv.index("--")
    return podman("run", "--network=none", *LIMITS, *argv[:split], image, *argv[split + 1 :])


def _base_image(suite: str) -> str:
    image = f"localhost/provisioner-lab-{suite}:{_digest(PACKAGES.encode())}"
    if not _exists(image):
        say(f"building a Debian {suite} root; this happens once")
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            tarball = Path(folder, "root.tar")
            run(
                "mmdebstrap",
                "--variant=apt",
                f"--keyring={DEBIAN_KEYRING}",
                f"--include={PACKAGES}",
                "--dpkgopt=force-unsafe-io",
                '--aptopt=Acquire::Retries "3"',
                suite,
                tarball,
                debian_archives()[0],
            )
            podman("import", "--quiet", tarball, image)
    return image


def _shape(system: System, base: str, image: str, kernel: list[Package]) -> None:
    suites = [system.codename, f"{system.codename}-security"]
    with tempfile.TemporaryDirectory() as folder:
        parts = Path(folder)
        shutil.copytree(HERE / "standins", parts / "standins")
        for package in kernel:
            package.build(parts)
        if system.id == "ubuntu":
            suites.insert(1, f"{system.codename}-updates")
            (parts / "os-release").write_text(
                f'PRETTY_NAME="Ubuntu {system.version} LTS"\nNAME="Ubuntu"\nID=ubuntu\n'
                f'ID_LIKE=debian\nVERSION_ID="{system.version}"\n'
                f"VERSION_CODENAME={system.codename}\n"
            )
        (parts / "archive.asc").write_text(public_key("archive"))
        (parts / f"{system.id}.sources").write_text(
            f"Types: deb\nURIs: file:{MIRROR}/{system.id}\nSuites: {' '.join(suites)}\n"
            "Components: main\nSigned-By: /usr/share/keyrings/lab-archive.asc\n"
        )
        name = f"provisioner-lab-build-{system.name}"
        options = ("--name", name, "--replace", "--volume", f"{parts}:/mnt:ro")
        try:
            _run_in(base, *options, "--", "sh", "/mnt/standins/install.sh")
            podman("commit", "--quiet", name, image)
        finally:
            podman("rm", "--force", "--ignore", name)


def _forget_older(system: System, stamp: str) -> None:
    for mirror in CACHE.glob(f"mirror-{system.name}-*"):
        old = mirror.name.rsplit("-", 1)[1]
        image = f"localhost/provisioner-lab-{system.name}:{old}"
        # podman keeps an image that a running lab still uses, and then its mirror stays too.
        if old != stamp:
            subprocess.run([*PODMAN, "rmi", image], capture_output=True)
            if not _exists(image):
                shutil.rmtree(mirror)
