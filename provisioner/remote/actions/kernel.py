"""Rebuild an initramfs that would still load nouveau."""

import shutil

from .. import initramfs
from ..detach import detached
from ..shell import Reply, must


def rebuild_initramfs(release: str, check: bool) -> Reply:
    def work() -> Reply:
        if shutil.which("update-initramfs"):
            must(["update-initramfs", "-u", "-k", release], 900)
        else:
            must(["dracut", "--force", initramfs.path_of(release), release], 900)
        return {"changed": True}

    if not initramfs.loads_nouveau(release, initramfs.blacklists()):
        return {"changed": False}
    return {"changed": True} if check else detached(work)
