"""The GPUs' memory, as the kernel of a Grace system has it."""

from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class GraceFacts:
    # Each has bus addresses of GPUs.
    not_movable: tuple[str, ...]  # some of their memory is in a zone other than Movable
    not_onlined: tuple[str, ...]  # the attempt has failed
    has_gpudirect_storage: bool


def parse_grace(reply: Raw) -> GraceFacts | None:
    raw = reply.get("grace")
    if not raw:
        return None
    gpus = sorted(raw["gpus"].items())
    return GraceFacts(
        not_movable=tuple(address for address, gpu in gpus if set(gpu["zones"]) - {"Movable"}),
        not_onlined=tuple(address for address, gpu in gpus if gpu["status"] == "online_failed"),
        has_gpudirect_storage=raw["has_gpudirect_storage"],
    )
