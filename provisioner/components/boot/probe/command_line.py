"""The kernel arguments that the boot loader will pass, through GRUB's drop-ins or grubby."""

import os
import re
import shutil
from typing import Dict, List, Optional

from provisioner.remote import released
from provisioner.remote.shell import must, read

DROP_IN = "/etc/default/grub.d/zz-provisioner.cfg"
# Arguments that were removed since the node booted.
REMOVED = "/run/provisioner-arguments-removed"
_WORD = re.compile(r'(?:[^\s"]|"[^"]*")+')


def words(line: str) -> List[str]:
    return _WORD.findall(line)


def name_of(word: str) -> str:
    return word.partition("=")[0]


def loader() -> Optional[str]:
    if shutil.which("grubby"):
        return "grubby"
    has_menu = os.path.exists("/boot/grub/grub.cfg") and shutil.which("update-grub")
    return "grub" if has_menu else None


def configured(release: str) -> Optional[List[str]]:
    """None if no entry for that kernel can be read."""
    kind = loader()
    if kind == "grubby":
        entry = must(["grubby", f"--info=/boot/vmlinuz-{release}"], 60)
        found = re.search(r'(?m)^args="(.*)"$', entry)
    else:
        menu = read("/boot/grub/grub.cfg") if kind else ""
        line = rf"(?m)^\s*linux\w*\s+\S*vmlinu[xz]-{re.escape(release)}(?:\.efi\S*)?(\s.*|)$"
        found = re.search(line, menu or "")
    return words(found.group(1)) if found else None


def added_arguments() -> Dict[str, List[str]]:
    """What this tool added, by the setting that asked for it."""
    return dict({"args": [], "iommu": []}, **released.kernel_arguments())


def drop_in(added: List[str]) -> Optional[str]:
    """The text of our file for GRUB, or None if there should be no such file."""
    # Appended, since cloud images' own drop-ins replace the variable. Recovery entries are spared.
    variable = "GRUB_CMDLINE_LINUX_DEFAULT"
    text = f'# Managed by provisioner.\n{variable}="${variable} {" ".join(added)}"\n'
    return text if added else None
