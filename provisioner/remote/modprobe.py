"""What modprobe will do at the next boot, and the file and line that say so."""

import glob
import os
import re
from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

from provisioner.remote import redact
from provisioner.remote.shell import must, read

# Other drivers that take an NVIDIA GPU as soon as they load.
RIVALS = ("nouveau", "nova_core")
# Drivers that only keep a device from others.
STUBS = ("vfio_pci", "pci_stub")
# The driver's module. Debian renames it, and has `nvidia` load that.
DRIVER_MODULES = ("nvidia_current", "nvidia_current_open", "nvidia")
# An earlier folder hides a file of the same name in a later one. /run does not outlast a reboot.
_ROOTS = ("/etc", "/usr/local/lib", "/usr/lib", "/lib")
_EARLY_MODULES = "/etc/initramfs-tools/modules"
_RELEVANT = re.compile(r"nvidia\w*|nouveau|nova_core|vfio_pci|pci_stub")
_DOES_NOTHING = re.compile(
    r"""((\S*/)?(ba|da)?sh -c ["']?)?"""
    r"(\S*/)?(:|true|false|echo|logger|exit|nologin|null)(?![\w.-])"
)
_MAX_LENGTH = 300
_MAX_DRIVER_OPTIONS = 4096


class Rule(NamedTuple):
    kind: str  # blacklist, install, alias, options or softdep
    module: str
    value: str
    place: str  # FILE:LINE

    @property
    def path(self) -> str:
        return self.place.rpartition(":")[0]

    @property
    def quoted(self) -> str:
        return f"{self.place}: {self.kind} {self.module} {self.value}".rstrip()


def files_in_force(pattern: str) -> List[str]:
    """The files that match below /etc or a vendor's folder, in the order in which they are read."""
    files = {
        os.path.basename(path): path
        for root in reversed(_ROOTS)
        for path in glob.glob(os.path.join(root, pattern))
    }
    return [files[name] for name in sorted(files) if not os.path.isdir(files[name])]


def rules() -> List[Rule]:
    """The rules for the driver and its rivals, as modprobe itself resolves them."""
    folders = [f"--config={root}/modprobe.d" for root in _ROOTS]
    # With no kernel to describe, it leaves out tens of thousands of aliases.
    shown = must(["modprobe", *folders, "--set-version=none", "--showconfig"])
    written = [
        rule for path in files_in_force("modprobe.d/*.conf") for rule in parse(read(path), path)
    ]
    # What no file says comes from the running kernel's arguments, and need not hold next time.
    in_force = set(map(_identity, parse(shown, "")))
    early = parse_list(read(_EARLY_MODULES), _EARLY_MODULES)
    return [rule for rule in written if _identity(rule) in in_force] + early


def _identity(rule: Rule) -> Tuple[str, str]:
    return rule.kind, rule.module


def parse(text: Optional[str], path: str) -> Iterator[Rule]:
    continued = ""
    start = 1
    for number, line in enumerate((text or "").split("\n"), 1):
        start = start if continued else number
        if line.endswith("\\"):
            continued += line[:-1]
            continue
        words = re.findall(r"[^ \t]+", continued + line)
        continued = ""
        if len(words) < 2 or words[0].startswith("#"):
            continue
        module = words[1].replace("-", "_")
        if _RELEVANT.fullmatch(module):
            are_options = words[0] == "options" and module in DRIVER_MODULES
            limit = _MAX_DRIVER_OPTIONS if are_options else _MAX_LENGTH
            value = redact.log_line(" ".join(words[2:])[:limit])
            yield Rule(words[0], module, value, f"{path}:{start}")


def parse_list(text: Optional[str], path: str) -> List[Rule]:
    """The options in initramfs-tools' list of modules, where they follow the module's name."""
    as_options = re.sub(r"(?m)^[ \t]*(?=\w)", "options ", text or "")
    return [rule for rule in parse(as_options, path) if rule.value]


def claims(all_rules: Sequence[Rule]) -> List[Rule]:
    """The options of the stub drivers, which give them devices by id."""
    return [rule for rule in all_rules if rule.kind == "options" and rule.module in STUBS]


def last_change() -> float:
    """When a rule was last added, edited or removed."""
    folders = [root + "/modprobe.d" for root in _ROOTS]
    paths = [*folders, *files_in_force("modprobe.d/*.conf"), _EARLY_MODULES]
    return max((os.stat(path).st_ctime for path in paths if os.path.exists(path)), default=0)


def blocking(all_rules: Sequence[Rule], module: str) -> List[Rule]:
    """The rules that keep a module from loading when its device appears."""
    own = [rule for rule in all_rules if rule.module == module]
    found = [rule for rule in own if rule.kind == "blacklist"]
    found += [rule for rule in own if rule.kind == "alias" and rule.value in ("off", "null")]
    # Of several `install` commands, only the first is run.
    install = next((rule for rule in own if rule.kind == "install"), None)
    if install and _loads_nothing(install.value):
        found.append(install)
    return found


def keeping_from_devices(all_rules: Sequence[Rule], module: str) -> List[Rule]:
    """The rules that stop udev from loading a module. udev asks by device, so no alias does."""
    return [rule for rule in blocking(all_rules, module) if rule.kind != "alias"]


def _loads_nothing(command: str) -> bool:
    """A site's own script is taken to load the module."""
    command = command.partition(" #")[0]
    return bool(_DOES_NOTHING.match(command)) and not re.search("modprobe|insmod", command)
