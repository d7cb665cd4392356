"""What the next boot will do about the driver and its rivals."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from provisioner.components.boot.probe import grub
from provisioner.model.kernel_module import Module, module_on_disk
from provisioner.model.reply import FactsError, Raw
from provisioner.remote import modprobe
from provisioner.remote.modprobe import Rule


@dataclass(frozen=True)
class Initramfs:
    path: str = ""
    error: str = ""  # why it cannot be read
    rivals: tuple[str, ...] = ()  # those that it holds and does not blacklist
    driver: str | None = None  # the version of its own copy of the module
    claims: tuple[Rule, ...] = ()  # on devices, which the node's own files no longer make


@dataclass(frozen=True)
class NextBoot:
    rules: tuple[Rule, ...]
    arguments: tuple[str, ...]  # only those that block a module or claim a device
    modules: frozenset[str]  # which of nvidia_uvm, Debian's names and the rivals the kernel has
    rivals_loaded: tuple[str, ...]  # right now
    initramfs: Initramfs
    boots_from_initramfs: bool = False  # the running kernel has one
    overrides: Mapping[str, str] = field(default_factory=dict)  # by place, ending in the address
    missing_firmware: Mapping[str, str] = field(default_factory=dict)  # each file's package

    def blocking_arguments(self, module: str) -> list[str]:
        found = []
        for word in self.arguments:
            name, _, listed = word.replace("-", "_").partition("=")
            if name in ("modprobe.blacklist", "module_blacklist") and module in listed.split(","):
                found.append(word)
        return found

    def blocking_rules(self, module: str) -> list[Rule]:
        return modprobe.blocking(self.rules, module)


@dataclass(frozen=True)
class BootFacts:
    running: str
    next: str
    takes_newest: bool  # whether a newly installed kernel would become the default
    headers: frozenset[str]  # the kernels that have them
    module: Module | None  # of the next kernel
    setup: NextBoot


def _setup(kernel: Mapping[str, Any]) -> NextBoot:
    if "next_boot" not in kernel:
        return _from_nouveau_alone(kernel)
    raw, image = kernel["next_boot"], kernel["next_boot"]["initramfs"]
    return NextBoot(
        rules=tuple(Rule(*rule) for rule in raw["rules"]),
        arguments=tuple(raw["arguments"]),
        modules=frozenset(raw["modules"]),
        rivals_loaded=tuple(raw["rivals_loaded"]),
        initramfs=Initramfs(
            image["path"],
            image["error"],
            tuple(image["rivals"]),
            image["driver"],
            tuple(Rule(*rule) for rule in image["claims"]),
        ),
        boots_from_initramfs=raw["boots_from_initramfs"],
        overrides=raw["overrides"],
        missing_firmware=raw["missing_firmware"],
    )


def _from_nouveau_alone(kernel: Mapping[str, Any]) -> NextBoot:
    """Saved facts may tell only of nouveau. All else is then taken to be in order."""
    files = kernel["nouveau_blacklists"]
    return NextBoot(
        rules=tuple(Rule("blacklist", "nouveau", "", f"{path}:") for path in files),
        arguments=tuple(kernel["nouveau_arguments"]),
        modules=frozenset({"nouveau", "nvidia_uvm"}),
        rivals_loaded=("nouveau",) if kernel["nouveau_loaded"] else (),
        initramfs=Initramfs(rivals=("nouveau",) if kernel["loads_nouveau"] else ()),
    )


def parse_boot(reply: Raw) -> BootFacts:
    raw = reply["kernel"]
    running, images = raw["running"], raw["images"]
    chosen, takes_newest = grub.next_kernel(raw["grub_menu"], raw["grub_env"], images, running)
    if chosen not in (running, *images):
        raise FactsError(
            f"GRUB's default is kernel {chosen}, which is not in /boot: run update-grub"
        )
    return BootFacts(
        running=running,
        next=chosen,
        takes_newest=takes_newest,
        headers=frozenset(raw["headers"]),
        module=module_on_disk(raw["modinfo"]),
        setup=_setup(raw),
    )
