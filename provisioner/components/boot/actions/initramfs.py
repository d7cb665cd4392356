"""Rebuild an initramfs that would not lead to the installed driver."""

import shutil

from .. import initramfs, modprobe, space
from ..detach import detached
from ..probe.kernel import module
from ..shell import Reply, must


def rebuild_initramfs(release: str, is_missing: bool, force: bool, check: bool) -> Reply:
    """`is_missing` says that the kernel has no image, and needs one."""
    image = initramfs.path_of(release)

    def work() -> Reply:
        space.require("", [])
        if shutil.which("update-initramfs"):
            must(["update-initramfs", "-u" if image else "-c", "-k", release], 900)
        else:
            must(["dracut", "--force", image or f"/boot/initramfs-{release}.img", release], 900)
        return {"changed": True}

    is_due = (force or _is_stale(release)) if image else is_missing
    if check or not is_due:
        return {"changed": is_due}
    return detached(work)


def _is_stale(release: str) -> bool:
    found = initramfs.inspect(release, modprobe.rules(), is_proved=False)
    has_other_driver = found["driver"] and found["driver"] not in (module(release) or "").split()
    return bool(found["error"] or found["rivals"] or found["claims"] or has_other_driver)
