"""Which driver gets the GPUs at boot: first by the initramfs, then by the root file system."""

import json
import re
import shlex
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from machine import initramfs, output

# Each rival's module, and the name under which it binds.
RIVALS = {"nouveau": "nouveau", "nova_core": "NovaCore"}
_NAMES = ("nvidia", "nvidia-current-open", "nvidia-current")


@dataclass(frozen=True)
class Module:
    version: str
    is_open: bool
    firmware: list[str]
    options: list[str]  # as modprobe hands them to the kernel


class Stage:
    """modprobe's view of one root: the initramfs's, or the node's own."""

    def __init__(self, root: Path, kernel: str, arguments: list[str]) -> None:
        self._root, self._kernel, self._arguments = root, kernel, " ".join(arguments)
        folders = [f"--config={root / name}/modprobe.d" for name in ("etc", "usr/lib")]
        self._rules = output("modprobe", *folders, "--set-version=none", "--showconfig")

    def _files(self, name: str) -> list[Path]:
        folders = [self._root / lib / "modules" / self._kernel for lib in ("usr/lib", "lib")]
        pattern = name.replace("_", "[-_]") + ".ko*"
        return [path for folder in folders for path in folder.rglob(pattern)]

    def permits(self, name: str) -> bool:
        rule = rf"(?m)^(blacklist {name}$|install {name} \S*(true|false))"
        argument = rf"(modprobe\.|module_)blacklist=(\S*,)?{name}(,|\s|$)"
        return not (re.search(rule, self._rules) or re.search(argument, self._arguments))

    def rival(self, device: str) -> str | None:
        claim = rf"vfio.pci[ .]ids=\S*10de:{device}"
        if re.search(claim, f"{self._rules} {self._arguments}"):
            return "vfio_pci"
        return next((name for name in RIVALS if self._files(name) and self.permits(name)), None)

    def nvidia(self) -> Module | None:
        files = [path for name in _NAMES for path in self._files(name)]
        if not files or not self.permits("nvidia"):
            return None
        version, licence, firmware = (
            output("modinfo", "-F", field, str(files[0]))
            for field in ("version", "license", "firmware")
        )
        return Module(version, "GPL" in licence, firmware.split(), self._options())

    def _options(self) -> list[str]:
        """Those of the files, and then those of the kernel's command line."""
        in_files = re.findall(r"(?m)^options nvidia(?:_current(?:_open)?)? (.*)", self._rules)
        arguments = re.findall(r"(?<!\S)nvidia\.(\S+)", self._arguments)
        return shlex.split(" ".join(in_files + arguments))


def winner(kernel: str, arguments: list[str], device: str) -> str | Module | None:
    """A rival's name, or NVIDIA's module."""
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        with tarfile.open(initramfs(kernel)) as image:
            image.extractall(folder)
        for root in (Path(folder), Path("/")):
            stage = Stage(root, kernel, arguments)
            if found := stage.rival(device) or stage.nvidia():
                return found
    return None


def params(module: Module) -> tuple[str | None, list[str]]:
    """/proc/driver/nvidia/params, or None if the module is refused; and the kernel's remarks."""
    declared = json.loads(Path(__file__).with_name("module_options.json").read_text())
    values, remarks = declared["shown"] | declared["hidden"], []
    for option in module.options:
        name, _, text = option.partition("=")
        if name not in values:
            remarks.append(f"nvidia: unknown parameter '{name}' ignored")
        elif isinstance(values[name], str):
            values[name] = text
        elif (number := _int(text)) is not None:
            values[name] = number
        else:
            return None, [f"nvidia: `{text}' invalid for parameter `{name}'"]
    lines = []
    for name in declared["shown"]:
        value = values[name]
        shown = f'"{value}"' if isinstance(value, str) else value & 0xFFFFFFFF
        lines.append(f"{declared['renamed'].get(name, name.removeprefix('NVreg_'))}: {shown}")
    return "\n".join(lines), remarks


def _int(text: str) -> int | None:
    """The kernel's kstrtoint."""
    try:
        number = int(re.sub(r"^([+-]?)0(?=\d)", r"\g<1>0o", text), 0)
    except ValueError:
        return None
    return number if -(1 << 31) <= number < 1 << 31 else None


def loads_uvm() -> tuple[bool, bool]:
    """Whether the boot loads nvidia_uvm, and whether it makes the nodes, as udev's rule does."""

    def lines(*patterns: str) -> list[str]:
        paths = [path for pattern in patterns for path in Path("/").glob(pattern)]
        return [line for path in paths if path.is_file() for line in path.read_text().splitlines()]

    # udev runs the commands of the rules that match the driver's arrival.
    rules = lines("usr/lib/udev/rules.d/*.rules", "etc/udev/rules.d/*.rules")
    added = [rule for rule in rules if rule.startswith('ACTION=="add"')]
    commands = [command.split() for rule in added for command in re.findall(r'RUN\+="(.*?)"', rule)]
    by_udev = any(arguments in (["nvidia-uvm"], ["nvidia_uvm"]) for _, *arguments in commands)
    listed = {line.strip().replace("-", "_") for line in lines("etc/modules-load.d/*.conf")}
    return by_udev or "nvidia_uvm" in listed, by_udev
