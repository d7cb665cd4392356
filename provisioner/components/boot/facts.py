"""What the next boot will do about the driver and its rivals."""

from collections.abc import Mapping
from dataclasses import dataclass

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
    claims: tuple[Rule, ...] = ()  # rules for stub drivers that it has, and the node no longer has


@dataclass(frozen=True)
class NextBoot:
    rules: tuple[Rule, ...]
    arguments: tuple[str, ...]  # only those that block a module or claim a device
    modules: frozenset[str]  # which of nvidia_uvm, Debian's names and the rivals the kernel has
    rivals_loaded: tuple[str, ...]  # right now
    initramfs: Initramfs
    boots_from_initramfs: bool  # the running kernel has one
    overrides: Mapping[str, str]  # the driver that a rule forces on a GPU, by FILE and address
    missing_firmware: Mapping[str, str]  # each file's package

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
    running: str  # the release of the running kernel
    next: str  # the release of the kernel that boots next
    takes_newest: bool  # whether a newly installed kernel would become the default
    headers: frozenset[str]  # the kernels that have them
    module: Module | None  # of the next kernel
    setup: NextBoot


def _next_boot(raw: Raw) -> NextBoot:
    image = raw["initramfs"]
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
        setup=_next_boot(raw["next_boot"]),
    )
