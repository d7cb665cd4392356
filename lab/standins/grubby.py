#!/usr/bin/python3 -B
"""grubby --default-kernel. As with UPDATEDEFAULT=yes, the newest kernel is the default."""

import sys

from machine import kernels

if __name__ == "__main__":
    if sys.argv[1:] != ["--default-kernel"]:
        sys.exit("grubby: unexpected argument")
    print(f"/boot/vmlinuz-{kernels()[0]}")
