"""The names of the packages of kernels."""

import re
from typing import Optional

# How the names of a kernel's packages start: Red Hat's, Oracle's own, and Amazon's `kernel6.12`.
KERNEL = r"kernel(?:-64k|-uek|\d+\.\d+)?"
MODULES = r"-modules(?:-core|-extra|-extra-netfilter|-deprecated|-desktop|-usb|-wireless)?"
SIDE_BY_SIDE = re.compile(rf"({KERNEL}|kernel-rt)(-core|-devel|{MODULES}|-uki-virt)?")
# UEK 6 and Amazon's kernels have no -core, so there the kernel's own package holds it.
_IMAGE = re.compile(
    rf"(?:linux-image-(?:unsigned-)?|{KERNEL}-core-|{KERNEL}-(?=\d+\.\d.*(?:uek|amzn)))(\d.+)"
)


def kernel_release(name: str) -> Optional[str]:
    """The release of a package that holds a kernel, whether it is an RPM or Debian's."""
    found = _IMAGE.fullmatch(name)
    return found.group(1) if found else None
