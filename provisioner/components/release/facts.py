"""Whether the node has been given back."""

from provisioner.model.reply import Raw


def parse_release(raw: Raw) -> bool:
    return "release" in raw and bool(raw["release"]["is_released"])
