"""Build small signed RPMs and dnf repositories."""

import platform
import re
import shutil
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import signing
from lab.debs import Package
from lab.host import run

ARCH = platform.machine()
_SCRIPTS = {"postinst": "%posttrans", "prerm": "%preun", "postrm": "%postun"}
_PLAIN = (
    "%global __os_install_post %{nil}\n%global debug_package %{nil}\n%global _build_id_links none\n"
)


def build(package: Package, folder: Path) -> Path:
    """The package's version is `[epoch:]version-release`."""
    epoch, _, rest = package.version.rpartition(":")
    version, release = rest.rsplit("-", 1)
    tags = {
        "Name": package.name,
        "Epoch": epoch,
        "Version": version,
        "Release": release,
        "Summary": "stand-in package of the provisioner lab",
        "License": "none",
        "AutoReqProv": "no",
        "Requires": re.sub(r" \(([<>=]+ [^)]*)\)", r" \1", package.depends),
        "Provides": ", ".join(filter(None, [package.provides, package.exclusive])),
        "Conflicts": package.exclusive,
    }
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        package.write_files(Path(scratch, "files"))
        spec = _PLAIN + "".join(f"{tag}: {value}\n" for tag, value in tags.items() if value)
        spec += f"%description\n%install\ncp -a {scratch}/files/. %{{buildroot}}\n"
        for name, script in package.scripts.items():
            spec += f"{_SCRIPTS[name]}\n{script.replace('%', '%%')}\n"
        spec += "%files\n" + "".join(f"{path}\n" for path in package.files)
        Path(scratch, "spec").write_text(spec)
        run("rpmbuild", "--define", f"_topdir {scratch}", "-bb", Path(scratch, "spec"))
        built = next(Path(scratch).glob("RPMS/*/*.rpm"))
        return Path(shutil.move(built, folder / built.name))


def write_repository(
    folder: Path, signer: str, packages: Iterable[Package], modules: str = ""
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        files = list(pool.map(lambda package: build(package, folder), packages))
    if files:
        signing.sign_rpms(signer, files)
    run("createrepo_c", "--no-database", folder)
    if modules:
        (folder / "modules.yaml").write_text(modules)
        run("modifyrepo_c", "--mdtype=modules", folder / "modules.yaml", folder / "repodata")
    signing.gpg(signer, "--armor", "--detach-sign", str(folder / "repodata/repomd.xml"))
