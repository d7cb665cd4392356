"""How the kernel reads the module's options, and how /proc/driver/nvidia/params shows them.

The driver's kernel-open/nvidia/nv-reg.h declares them, and nv-procfs.c prints them.
"""

import re

PREFIX = "NVreg_"
# All others are of the kernel's type `int`.
_TEXT_OPTIONS = frozenset(
    {
        "NVreg_CoherentGPUMemoryMode",
        "NVreg_ExcludedGpus",
        "NVreg_GpuBlacklist",
        "NVreg_RegistryDwords",
        "NVreg_RegistryDwordsPerDevice",
        "NVreg_RmMsg",
        "NVreg_RmNvlinkBandwidth",
        "NVreg_TemporaryFilePath",
    }
)
RENAMED = {"NVreg_RestrictProfilingToAdminUsers": "RmProfilingAdminOnly"}
_BASES = {r"0[xX][0-9a-fA-F]+": 16, r"0[0-7]*": 8, r"[1-9][0-9]*": 10}
# On Debian, a shell reads the options too.
_TEXT = re.compile(r"[\w.,:;=/+@-]{0,1000}", re.ASCII)


def shown_name(name: str) -> str:
    return RENAMED.get(name, name.removeprefix(PREFIX))


def shown_value(name: str, value: str) -> str:
    """A number in unsigned decimal, and text without its quotes."""
    number = None if name in _TEXT_OPTIONS else _number(value)
    return value if number is None else str(number % 2**32)


def objection(name: str, value: str | None) -> str:
    """Why the module must not be given this option. A bad number keeps it from loading at all.

    With no value, only the name is judged.
    """
    if not re.fullmatch(rf"{PREFIX}\w{{1,80}}", name, re.ASCII):
        return "takes only names such as NVreg_EnableMSI"
    for real, shown in RENAMED.items():
        if name == PREFIX + shown:
            return f"cannot have {name}: the option that the driver shows so is named {real}"
    if value is None:
        return ""
    if name in _TEXT_OPTIONS:
        if _TEXT.fullmatch(value):
            return ""
        return f"must give {name} at most 1000 letters, digits and characters of _.,:;=/+@-"
    if _number(value) is None:
        return f"must give {name} a number of 32 bits with a sign, such as 1, 0660, 0x10 or -1"
    return ""


def _number(text: str) -> int | None:
    """None for all that the kernel would refuse."""
    digits = text[1:] if text.startswith(("+", "-")) else text
    for pattern, base in _BASES.items():
        if len(digits) <= 32 and re.fullmatch(pattern, digits):
            number = int(text, base)
            return number if -(2**31) <= number < 2**31 else None
    return None
