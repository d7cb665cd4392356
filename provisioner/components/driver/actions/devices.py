"""Load nvidia_uvm and make its device nodes."""

from provisioner.components.driver.probe import devices
from provisioner.remote.shell import Failure, Reply, change, run


def create_nodes(script: str, need_links: bool, force: bool, check: bool) -> Reply:
    """`need_links` says that the links in /dev/char are needed, and not merely welcome."""

    def work() -> None:
        done = run(["sh", script], 300)
        if done.rc or (need_links and devices.collect().get("unlinked")):
            raise Failure(f"{script} failed:\n{done.tail(4)}")

    is_due = force or not _is_in_effect(need_links)
    return change(["+ nvidia_uvm, and the device nodes"] if is_due else [], check, work)


def _is_in_effect(need_links: bool) -> bool:
    found = devices.collect()
    if not found or not found["uvm_loaded"] or (need_links and found["unlinked"]):
        return False
    nodes = found["nodes"]
    if not {"/dev/nvidiactl", *devices.UVM_NODES} <= nodes.keys():
        return False
    if any(node["is_folder"] for node in nodes.values()):
        return False
    return all(nodes[path]["major"] in (None, found["uvm_major"]) for path in devices.UVM_NODES)
