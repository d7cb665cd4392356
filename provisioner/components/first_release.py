"""Facts that the first release saved, in the shape that today's probe gives.

`plan --facts` must still read them. What that release did not look at is filled in so that it gives
no finding, and no component's parser knows the older shape.

One difference cannot be filled in. Saved answers are found by a digest of their questions, so these
facts hold answers only to the questions that the first release asked. Code that would ask another,
or that needs the packages' dependencies, stays off while `facts.packages.from_first_release` holds.
"""

from typing import Any

from provisioner.model.reply import Raw


def is_from_first_release(reply: Raw) -> bool:
    return "depends" not in reply["packages"]


def upgraded(reply: Raw) -> Raw:
    added: dict[str, dict[str, Any]] = {
        "state": {"gpus": None, "failed_disruptions": []},
        "kernel": {"next_boot": _next_boot(reply["kernel"])},
        "driver": {"cuda_libraries": None, "library_owners": {}},
        "packages": {
            "from_first_release": True,
            "depends": {},
            "owed": [],
            "exclusions": [],
            "modules": {},
        },
        "runtime": {"other": None, "left_out_of_boot": []},
    }
    sections = {name: {**fields, **reply[name]} for name, fields in added.items()}
    return {**reply, **sections, "devices": {}, "toolkit": {}}


def _next_boot(kernel: Raw) -> Raw:
    """The first release looked only at nouveau."""
    blacklists = kernel["nouveau_blacklists"]
    return {
        "rules": [["blacklist", "nouveau", "", f"{path}:"] for path in blacklists],
        "arguments": kernel["nouveau_arguments"],
        "overrides": {},
        "modules": ["nouveau", "nvidia_uvm"],
        "rivals_loaded": ["nouveau"] if kernel["nouveau_loaded"] else [],
        "initramfs": {
            "path": "",
            "error": "",
            "rivals": ["nouveau"] if kernel["loads_nouveau"] else [],
            "driver": None,
            "claims": [],
        },
        "boots_from_initramfs": False,
        "missing_firmware": {},
    }
