"""The site's udev rules that take a GPU off the bus, or give it to another driver."""

import glob
import os
import re
from fnmatch import fnmatchcase
from typing import Dict, Optional

from provisioner.remote import pci
from provisioner.remote.shell import read

_EFFECT = re.compile(r'ATTR\{(driver_override|remove)\}\s*=\s*"([^"]+)"')
_CONDITION = re.compile(r'([\w{}/]+)\s*([=!])=\s*"([^"]*)"')


def overrides() -> Dict[str, str]:
    """What each such rule does, by its file and line and the GPU's address."""
    found = {}
    for path in sorted(filter(os.path.isfile, glob.glob("/etc/udev/rules.d/*.rules"))):
        for number, line in enumerate((read(path) or "").splitlines(), 1):
            if line.lstrip().startswith("#"):
                continue
            if "GOTO" in line:
                break  # whether the rest applies is not worked out
            effect = _EFFECT.search(line)
            if not effect:
                continue
            for device in pci.devices():
                if applies(line, _properties(device)):
                    place = f"{path}:{number}, for {os.path.basename(device)}"
                    found[place] = (
                        "removed" if effect.group(1) == "remove" else effect.group(2)[:40]
                    )
    return found


def _properties(device: str) -> Dict[str, str]:
    properties = {"ACTION": "add", "SUBSYSTEM": "pci", "KERNEL": os.path.basename(device)}
    for name in ("vendor", "device", "class"):
        properties[f"ATTR{{{name}}}"] = pci.attribute(device, name)
    return properties


def applies(rule: str, properties: Dict[str, str]) -> bool:
    """A rule with a condition on anything else is taken not to apply."""
    conditions = _CONDITION.findall(rule)
    for key, operator, patterns in conditions:
        # The plural forms also match the device itself.
        value: Optional[str] = properties.get(re.sub(r"S(?=\{|$)", "", key))
        if value is None:
            return False
        matches = any(fnmatchcase(value, pattern) for pattern in patterns.split("|"))
        if matches != (operator == "="):
            return False
    return bool(conditions)
