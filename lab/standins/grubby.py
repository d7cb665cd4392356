#!/usr/bin/python3 -B
"""grubby. As with UPDATEDEFAULT=yes, the newest kernel is the default."""

import sys
from pathlib import Path

from machine import kernels

ARGUMENTS = Path("/etc/kernel/cmdline")


def main(options: dict[str, str]) -> None:
    words = ARGUMENTS.read_text().split() if ARGUMENTS.exists() else ["ro", "crashkernel=auto"]
    if "--default-kernel" in options:
        print(f"/boot/vmlinuz-{kernels()[0]}")
    elif "--info" in options:
        print(f'index=0\nkernel="{options["--info"]}"\nargs="{" ".join(words)}"\nroot="/dev/sda1"')
    elif options.get("--update-kernel") == "ALL":
        added, removed = (options.get(name, "").split() for name in ("--args", "--remove-args"))
        # An argument that is added replaces every one of the same name.
        gone = {*removed, *(word.split("=")[0] for word in added)}
        kept = [word for word in words if not gone & {word, word.split("=")[0]}]
        ARGUMENTS.parent.mkdir(exist_ok=True)
        ARGUMENTS.write_text(" ".join(kept + added) + "\n")
    else:
        sys.exit("grubby: unexpected argument")


if __name__ == "__main__":
    main(dict(word.partition("=")[::2] for word in sys.argv[1:]))
