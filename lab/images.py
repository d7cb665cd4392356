"""Build, once, the image and the package mirror of each lab system."""

import hashlib
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from lab import debian, pythons, redhat, rpms, ubuntu, vendor
from lab.debs import Package
from lab.host import (
    CACHE,
    DEBIAN_KEYRING,
    LIMITS,
    PODMAN,
    LabError,
    building,
    debian_archives,
    host_lock,
    podman,
    run,
    say,
)
from lab.signing import public_key
from lab.systems import System

HERE = Path(__file__).parent
MIRROR = "/srv/mirror"  # where a node sees its mirror
# Another checkout on this machine may be using an image that differs from ours.
KEEP_UNUSED_SECONDS = 2 * 3600
# These only run nodes, so a change to them needs no new image.
_NOT_IN_IMAGES = (
    *("__main__.py", "ansible_hosts.py", "demo.py", "network.py", "nodes.py"),
    *("ports.py", "promtool.py", "setup.sh", "stations.py"),
)
PACKAGES = (
    "systemd,systemd-sysv,dbus,openssh-server,sudo,python3,ca-certificates,kmod,containerd,"
    "procps,adduser,mount"
)
_DNF_PACKAGES = ("dnf", "dnf-plugins-core", "rpm")


def prepare(system: System, real: str | None = None) -> tuple[str, Path]:
    """The system's image, and the folder to mount at MIRROR."""
    # Each system has its own lock, so that nodes of the others can boot while it is built.
    with host_lock(f"system-{system.name}"):
        if real:
            base = _from_real(real)
        elif system.uses_dnf:
            base = extended_image(system.suite, _DNF_PACKAGES)
        else:
            base = base_image(system.suite)
        base_id = podman("image", "inspect", "--format", "{{.Id}}", base)[:12]
        files = sorted(filter(Path.is_file, [*HERE.glob("*"), *HERE.glob("standins/*")]))
        sources = [path for path in files if path.name not in _NOT_IN_IMAGES]
        keys = public_key("archive") + public_key("vendor")
        stamp = _digest(b"".join(p.read_bytes() for p in sources) + (base_id + keys).encode())
        mirror = CACHE / f"mirror-{system.name}-{stamp}"
        image = f"localhost/provisioner-lab-{system.name}:{stamp}"
        _last_use(system, stamp).touch()
        if mirror.exists() and exists(image):
            return image, mirror

        say(f"building the {system.name} image and its package mirror")
        shutil.rmtree(mirror, ignore_errors=True)
        with building(mirror) as folder:
            if system.uses_dnf:
                redhat.write_repositories(system, folder)
                kernel = redhat.shipped(system)
            elif system.id == "ubuntu":
                vendor.write_repositories(system, folder)
                ubuntu.write_archive(system, folder / "ubuntu")
                kernel = ubuntu.shipped_kernel(system)
            else:
                vendor.write_repositories(system, folder)
                downloads = CACHE / f"downloads-{system.suite}-{base_id}"
                if not downloads.exists():
                    debian.download(system.suite, dpkg_status(base), downloads)
                debian.write_archive(system.suite, downloads, folder / "debian")
                kernel = debian.shipped_kernel(downloads)
            _shape(system, base, image, kernel)
        _forget_older(system, stamp)
        return image, mirror


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def exists(image: str) -> bool:
    return subprocess.run([*PODMAN, "image", "exists", image]).returncode == 0


def _run_in(image: str, *argv: str) -> str:
    split = argv.index("--")
    return podman("run", "--network=none", *LIMITS, *argv[:split], image, *argv[split + 1 :])


def dpkg_status(image: str) -> str:
    return _run_in(image, "--rm", "--", "cat", "/var/lib/dpkg/status")


def _commit(image: str, base: str, name: str, parts: Path, *command: str) -> None:
    """Make the image by running the command in a container `name`, with `parts` at /mnt."""
    options = ("--name", name, "--replace", "--volume", f"{parts}:/mnt:ro")
    try:
        _run_in(base, *options, "--", *command)
        podman("commit", "--quiet", name, image)
    finally:
        podman("rm", "--force", "--ignore", name)


def _from_real(real: str) -> str:
    """A distribution's own image, with a node's packages from that distribution's repositories."""
    image = f"localhost/provisioner-lab-real:{_digest(real.encode())}"
    with host_lock("real"):
        if exists(image):
            return image
        say(f"preparing {real}")
        name, script = "provisioner-lab-build-real", (HERE / "real-image.sh").read_text()
        try:
            podman(
                "run",
                *LIMITS,
                "--name",
                name,
                "--replace",
                real,
                "sh",
                "-ec",
                script,
                "sh",
                PACKAGES,
            )
            podman("commit", "--quiet", name, image)
        finally:
            podman("rm", "--force", "--ignore", name)
    return image


def base_image(suite: str) -> str:
    digest = _digest(PACKAGES.encode())
    image = f"localhost/provisioner-lab-{suite}:{digest}"
    with host_lock(f"base-{suite}-{digest}"):
        if exists(image):
            return image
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


def extended_image(suite: str, packages: tuple[str, ...]) -> str:
    """The base image with further packages, which is quicker to make than a root of their own."""
    base = base_image(suite)
    digest = _digest(" ".join([base, *packages]).encode())
    image = f"localhost/provisioner-lab-{suite}:{digest}"
    with host_lock(f"base-{suite}-{digest}"):
        if exists(image):
            return image
        say(f"adding {packages[0]} and more to the Debian {suite} root; this happens once")
        downloads = debian.packages(suite, dpkg_status(base), packages)
        install = "DEBIAN_FRONTEND=noninteractive apt-get -qy install /mnt/*.deb"
        _commit(image, base, f"provisioner-lab-build-{digest}", downloads, "sh", "-ec", install)
    return image


def _apt_parts(system: System, parts: Path, packages: list[Package]) -> None:
    suites = [system.codename, f"{system.codename}-security"]
    for package in packages:
        package.build(parts)
    if system.id == "ubuntu":
        suites.insert(1, f"{system.codename}-updates")
        (parts / "os-release").write_text(
            f'PRETTY_NAME="Ubuntu {system.version} LTS"\nNAME="Ubuntu"\nID=ubuntu\n'
            f'ID_LIKE=debian\nVERSION_ID="{system.version}"\nVERSION_CODENAME={system.codename}\n'
        )
    (parts / f"{system.id}.sources").write_text(
        f"Types: deb\nURIs: file:{MIRROR}/{system.id}\nSuites: {' '.join(suites)}\n"
        "Components: main\nSigned-By: /usr/share/keyrings/lab-archive.asc\n"
    )


def _dnf_parts(system: System, parts: Path, packages: list[Package]) -> None:
    for package in packages:
        rpms.build(package, parts)
    like = "fedora" if system.id in ("ol", "amzn") else "rhel fedora"
    platform = system.rpm_tag.replace("amzn", "al")
    (parts / "os-release").write_text(
        f'NAME="{system.id}"\nID="{system.id}"\nID_LIKE="{like}"\n'
        f'VERSION_ID="{system.version}"\nPLATFORM_ID="platform:{platform}"\n'
    )
    name, text = redhat.repository_file(system, MIRROR)
    (parts / name).write_text(text)
    if system.major == 8:
        if not (python := pythons.find(pythons.OLDEST_ON_A_NODE)):
            raise LabError("RHEL 8 nodes need a Python 3.6: install it with pyenv or micromamba")
        prefix = run(python, "-c", "import sys; print(sys.prefix)").strip()
        unused = shutil.ignore_patterns("test", "site-packages", "*.a", "*.opt-?.pyc")
        shutil.copytree(prefix, parts / "python3.6", symlinks=True, ignore=unused)


def _shape(system: System, base: str, image: str, packages: list[Package]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        parts = Path(folder)
        shutil.copytree(HERE / "standins", parts / "standins")
        (parts / "archive.asc").write_text(public_key("archive"))
        (_dnf_parts if system.uses_dnf else _apt_parts)(system, parts, packages)
        name = f"provisioner-lab-build-{system.name}"
        _commit(image, base, name, parts, "sh", "/mnt/standins/install.sh")


def _last_use(system: System, stamp: str) -> Path:
    """An empty file. It lies outside the mirror, where running nodes would see it change."""
    return CACHE / f"used-{system.name}-{stamp}"


def _forget_older(system: System, stamp: str) -> None:
    for mirror in CACHE.glob(f"mirror-{system.name}-*"):
        old = mirror.name.rsplit("-", 1)[1]
        image = f"localhost/provisioner-lab-{system.name}:{old}"
        last_use = _last_use(system, old)
        unused_since = last_use.stat().st_mtime if last_use.exists() else 0
        # podman keeps an image that a running lab still uses, and then its mirror stays too.
        if old != stamp and time.time() - unused_since > KEEP_UNUSED_SECONDS:
            subprocess.run([*PODMAN, "rmi", image], capture_output=True)
            if not exists(image):
                shutil.rmtree(mirror)
                last_use.unlink(missing_ok=True)
