"""Make our options for the module these, in modprobe.d and in the initramfs's copy of that."""

from typing import Dict, List

from provisioner.components.boot.actions.initramfs import build_image
from provisioner.components.boot.probe import initramfs
from provisioner.components.driver_options.probe import AS_BOOTED, OUR_FILE
from provisioner.remote import modprobe
from provisioner.remote.detach import detached
from provisioner.remote.files import file_diff
from provisioner.remote.shell import Reply, change, put, read_bytes


def lines_for(options: Dict[str, str]) -> List[str]:
    """On Debian the options pass through a shell, for which a bare `;` ends the command."""
    return [
        f'options nvidia {name}="{value}"' if ";" in value else f"options nvidia {name}={value}"
        for name, value in options.items()
    ]


def set_options(options: Dict[str, str], release: str, check: bool) -> Reply:
    text = "\n".join(["# Managed by provisioner.", *lines_for(options), ""]).encode()
    old = read_bytes(OUR_FILE)

    def work() -> None:
        if read_bytes(AS_BOOTED) is None:
            put(AS_BOOTED, old or b"")
        # A file that is to go is only emptied at first. If the run is cut off, that shows the
        # next one that the initramfs may still have the options.
        put(OUR_FILE, text)
        if initramfs.path_of(release):
            build_image(release)
        if not options:
            put(OUR_FILE, None)

    diff = file_diff(OUR_FILE, old, text if options else None)
    if options and not diff and _has_outdated_copy(release):
        diff = [f"~ build the initramfs of {release}"]
    return change(diff, check, lambda: detached(work))


def _has_outdated_copy(release: str) -> bool:
    copied = initramfs.rules_for_own_driver(release)
    if copied is None:
        return False
    return _without_places(copied) != _without_places(modprobe.rules())


def _without_places(rules: List[modprobe.Rule]) -> List[modprobe.Rule]:
    """A rule and its copy in the initramfs say the same, in different places."""
    return [rule._replace(place="") for rule in rules]
