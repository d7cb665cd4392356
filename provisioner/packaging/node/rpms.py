"""Installed RPMs, and versionlock's list of them.

Several versions of a kernel package can be installed, so here its name includes its release, as on
Debian: `kernel-core-5.14.0-570.17.1.el9_6.x86_64`. A 32-bit library's name ends in `:i686`.
"""

import glob
import os
import re
from fnmatch import fnmatchcase
from typing import Dict, List, NamedTuple, Sequence

from provisioner.packaging.node import ini
from provisioner.packaging.node.kernel_names import SIDE_BY_SIDE
from provisioner.remote.shell import must, read

PLUGINS = "/etc/dnf/plugins"
_DNF_CONF = "/etc/dnf/dnf.conf"
_USUAL_PLUGIN_FOLDERS = "/usr/lib/python3*/*-packages/dnf-plugins"


class Rpm(NamedTuple):
    package: str
    epoch: str
    release: str  # version-release
    architecture: str

    @property
    def name(self) -> str:
        side_by_side = SIDE_BY_SIDE.fullmatch(self.package)
        if side_by_side:
            return f"{self.package}-{self.release}.{self.architecture}"
        return self.package + ":i686" if self.architecture == "i686" else self.package

    @property
    def version(self) -> str:
        return self.release if self.epoch == "0" else f"{self.epoch}:{self.release}"

    @property
    def spec(self) -> str:
        return f"{self.package}-{self.epoch}:{self.release}"

    def is_locked_by(self, line: str) -> bool:
        forms = (
            self.spec,
            f"{self.epoch}:{self.package}-{self.release}",
            f"{self.package}-{self.release}",
        )
        return any(
            fnmatchcase(f"{form}.{self.architecture}", line) or form == line for form in forms
        )


def installed_rpms() -> List[Rpm]:
    form = "%{NAME} %{EPOCHNUM} %{VERSION}-%{RELEASE} %{ARCH}\n"
    return [Rpm(*line.split()) for line in must(["rpm", "-qa", "--qf", form], 60).splitlines()]


def _main_options(path: str) -> Dict[str, str]:
    return ini.sections(read(path) or "").get("main", {})


def plugin_folders() -> List[str]:
    """The folders from which dnf loads plugins. With `plugins=0` there are none."""
    options = _main_options(_DNF_CONF)
    if options.get("plugins", "").lower() in ("0", "false", "no", "off"):
        return []
    configured = options.get("pluginpath", "").replace(",", " ").split()
    return configured or glob.glob(_USUAL_PLUGIN_FOLDERS)


def lock_list() -> str:
    """The file of locks, or nothing if the plugin's settings are absent or turn it off."""
    options = _main_options(PLUGINS + "/versionlock.conf")
    return ini.first_word(options.get("locklist", "")) if ini.is_enabled(options) else ""


def are_locks_enforced() -> bool:
    """A power cut can leave the plugin's settings, with its program absent or empty."""
    is_loaded = any(read(folder + "/versionlock.py") for folder in plugin_folders())
    return is_loaded and bool(lock_list())


def lock_lines() -> List[str]:
    return [line.strip() for line in (read(lock_list() or os.devnull) or "").splitlines()]


def locks_without(names: Sequence[str]) -> List[str]:
    """The lock list without our lines for these packages, at whatever version."""

    def name(line: str) -> str:
        found = re.fullmatch(r"(.+)-(\d+):(.+)\.\*", line)
        return Rpm(found.group(1), "0", found.group(3), os.uname().machine).name if found else ""

    return [line for line in lock_lines() if name(line) not in names]
