"""Which kernel GRUB will start."""

import re
from dataclasses import dataclass, field


@dataclass
class _Entry:
    names: list[str]
    kernel: str | None = None
    children: list["_Entry"] = field(default_factory=list)


def next_kernel(menu: str, environment: list[str]) -> tuple[str | None, bool]:
    """The default entry's kernel, and whether the default is simply the top of the menu."""
    saved = dict(line.split("=", 1) for line in environment)
    defaults = [
        d for d in re.findall(r'(?m)^set default="?([^"\n]*)', menu) if "next_entry" not in d
    ]
    default = defaults[-1] if defaults else "0"
    if "saved_entry" in default:
        default = saved.get("saved_entry", "")
    default = saved.get("next_entry") or default or "0"

    top = _entries(menu)
    chosen = _find(top, default.split(">"))
    # GRUB falls back to the first entry. That one and the first of the submenu follow the newest.
    follows = chosen is None or default in ("0", "1>0") or "gnulinux-simple" in default
    entry = chosen or _find(top, ["0"])
    return (entry.kernel if entry else None), follows


def _entries(menu: str) -> list[_Entry]:
    stack = [_Entry([])]
    for line in menu.splitlines():
        if line.startswith(("menuentry ", "submenu ")):
            entry = _Entry([a or b for a, b in re.findall(r"'([^']*)'|\"([^\"]*)\"", line)])
            stack[-1].children.append(entry)
            stack.append(entry)
        elif line.startswith("function "):
            stack.append(_Entry([]))
        elif line == "}" and stack[1:]:
            stack.pop()
        elif found := re.match(r"linux\w*\s+\S*vmlinu[xz]-(\S+?)(\.efi\.signed)?$", line):
            stack[-1].kernel = stack[-1].kernel or found[1]
    return stack[0].children


def _find(entries: list[_Entry], path: list[str]) -> _Entry | None:
    for index, entry in enumerate(entries):
        if path[0] == str(index) or path[0] in entry.names:
            return _find(entry.children, path[1:] or ["0"]) if entry.children else entry
    return None
