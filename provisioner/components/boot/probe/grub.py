"""Which kernel will boot next. The probe works this out too, and looks closely only at that one."""

import re
from typing import List, NamedTuple, Optional, Tuple

_OUTLINE = re.compile(
    r"(?m)^[ \t]*(set default=.*|(?:menuentry|submenu|function) .*|linux\w*\s+\S+|\}$)"
)


class _Entry(NamedTuple):
    names: List[str]
    kernels: List[str]
    children: list  # type: ignore[type-arg]


def outline(config: str) -> str:
    """The menu without the kernels' arguments, which may hold secrets."""
    return "\n".join(_OUTLINE.findall(config))


def next_kernel(
    menu: str, environment: List[str], images: List[str], running: str
) -> Tuple[str, bool]:
    """The release, and whether a newly installed kernel would take its place."""
    saved = dict(line.split("=", 1) for line in environment)
    defaults = [d for d in re.findall(r'(?m)^set default="?([^"\n]*)', menu) if "next_" not in d]
    default = defaults[-1] if defaults else "0"
    if "saved_entry" in default:
        default = saved.get("saved_entry", "")
    default = saved.get("next_entry") or default or "0"

    top = _entries(menu)
    chosen = _find(top, default.split(">"))
    # GRUB falls back to the first entry. That one and the first of the submenu follow the newest.
    follows = chosen is None or default in ("0", "1>0") or "gnulinux-simple" in default
    entry = chosen or _find(top, ["0"])
    if entry and entry.kernels:
        return entry.kernels[0], follows
    # Other boot loaders take the newest kernel. With none in /boot, it comes from outside.
    by_age = sorted(images, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])
    return (by_age[-1], True) if images else (running, False)


def _entries(menu: str) -> List[_Entry]:
    stack = [_Entry([], [], [])]
    for line in menu.splitlines():
        kernel = re.match(r"linux\w*\s+\S*vmlinu[xz]-(\S+?)(\.efi\.signed)?\"?$", line)
        if line.startswith(("menuentry ", "submenu ")):
            entry = _Entry([a or b for a, b in re.findall(r"'([^']*)'|\"([^\"]*)\"", line)], [], [])
            stack[-1].children.append(entry)
            stack.append(entry)
        elif line.startswith("function "):
            stack.append(_Entry([], [], []))
        elif line == "}" and len(stack) > 1:
            stack.pop()
        elif kernel:
            stack[-1].kernels.append(kernel.group(1))
    return stack[0].children


def _find(entries: List[_Entry], path: List[str]) -> Optional[_Entry]:
    for index, entry in enumerate(entries):
        if path[0] == str(index) or path[0] in entry.names:
            return _find(entry.children, path[1:] or ["0"]) if entry.children else entry
    return None
