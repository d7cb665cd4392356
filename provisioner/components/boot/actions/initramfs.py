"""Rebuild an initramfs that would not lead to the installed driver."""

import shutil

from provisioner.components.boot.probe import initramfs
from provisioner.packaging.node import space
from provisioner.remote import modprobe
from provisioner.remote.detach import detached
from provisioner.remote.modinfo import module
from provisioner.remote.shell import Reply, change, must


def rebuild_initramfs(release: str, is_missing: bool, force: bool, check: bool) -> Reply:
    """`is_missing` says that the kernel has no image, and needs one."""
    image = initramfs.path_of(release)
    is_due = (force or _is_stale(release)) if image else is_missing
    diff = [f"~ build the initramfs of {release}"] if is_due else []
    return change(diff, check, lambda: detached(lambda: build_image(release)))


def build_image(release: str) -> None:
    image = initramfs.path_of(release)
    space.require_room("", [])
    if shutil.which("update-initramfs"):
        must(["update-initramfs", "-u" if image else "-c", "-k", release], 900)
    else:
        must(["dracut", "--force", image or f"/boot/initramfs-{release}.img", release], 900)


def _is_stale(release: str) -> bool:
    found = initramfs.inspect(release, modprobe.rules(), has_loaded_driver=False)
    has_other_driver = found["driver"] and found["driver"] not in (module(release) or "").split()
    return bool(found["error"] or found["rivals"] or found["claims"] or has_other_driver)
