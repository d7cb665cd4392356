"""Make our kernel arguments these, and leave everyone else's as they are."""

from typing import List

from provisioner.components.boot.probe import command_line
from provisioner.components.boot.probe.command_line import DROP_IN, REMOVED, name_of
from provisioner.remote import journal
from provisioner.remote.detach import detached
from provisioner.remote.shell import Failure, Reply, change, must, put, read


def set_arguments(release: str, args: List[str], iommu: List[str], check: bool) -> Reply:
    before = command_line.added_arguments()
    configured = command_line.configured(release)
    if configured is None:
        raise Failure(f"the boot loader has no entry for kernel {release}")
    old = before["args"] + before["iommu"]
    new = args + iommu
    is_grub = command_line.loader() == "grub"
    durable = not is_grub or read(DROP_IN) == command_line.drop_in(new)
    last = {name_of(word): word for word in configured}
    in_place = set(new) <= set(configured) and all(last[name_of(word)] in new for word in new)
    due = before != {"args": args, "iommu": iommu} or not (durable and in_place)

    def work() -> None:
        # Recorded first, so that an interrupted run leaves no argument that nobody owns.
        added = [word for word in new if word not in old]
        _record(before["args"] + added, before["iommu"])
        gone = {*(read(REMOVED) or "").split(), *old} - set(new)
        put(REMOVED, " ".join(sorted(gone)).encode() or None)
        if is_grub:
            put(DROP_IN, (command_line.drop_in(new) or "").encode() or None)
            must(["update-grub"], 600)
        else:
            _grubby(configured or [], old, new)
        _record(args, iommu)

    diff = [f"- our arguments: {' '.join(old)}", f"+ our arguments: {' '.join(new)}"]
    return change(diff if due else [], check, lambda: detached(work))


def _record(args: List[str], iommu: List[str]) -> None:
    with journal.editing() as record:
        record["arguments"] = {"args": args, "iommu": iommu}


def _grubby(configured: List[str], old: List[str], new: List[str]) -> None:
    """grubby replaces every argument of the same name, so the others' are given again."""
    # Ours come last, so they are taken out from the end.
    others = list(reversed(configured))
    for word in old:
        if word in others:
            others.remove(word)
    names = set(map(name_of, old + new))
    kept = [word for word in reversed(others) if name_of(word) in names]
    options = []
    if old:
        options.append(f"--remove-args={' '.join(old)}")
    if kept or new:
        options.append(f"--args={' '.join(kept + new)}")
    must(["grubby", "--update-kernel=ALL", *options], 120)
