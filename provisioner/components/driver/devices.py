"""An unprivileged process can open the GPUs: nvidia_uvm is loaded, and the nodes are usable."""

import re
from collections.abc import Iterator

from provisioner.components import advice
from provisioner.components.boot import blockers
from provisioner.components.driver.facts import DeviceNode, Devices
from provisioner.components.driver.fixes import CreateDevices
from provisioner.components.driver.probe.devices import UVM_NODES
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Impact

_GROUP_READ_WRITE = 0o060
_OTHERS_READ_WRITE = 0o006


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.driver.owner in ("host", "external") and facts.driver.devices and facts.gpus.answering:
        yield from _unified_memory(node, facts, facts.driver.devices)
        yield from _gpu_nodes(node, facts, facts.driver.devices)
        yield from _access(facts, facts.driver.devices)


def repair(node: Node, facts: Facts, need_links: bool = False) -> CreateDevices | None:
    """The fix. There is none for someone else's driver, or where nvidia_uvm cannot be loaded."""
    return CreateDevices(need_links) if node.driver.owner == "host" and _can_load(facts) else None


def _can_load(facts: Facts) -> bool:
    boot = facts.boot
    lacks_module = boot.next == boot.running and "nvidia_uvm" not in boot.setup.modules
    is_loaded = facts.driver.devices is not None and facts.driver.devices.uvm_loaded
    return is_loaded or not (lacks_module or blockers.uvm_blocks(facts))


def _unified_memory(node: Node, facts: Facts, found: Devices) -> Iterator[Finding]:
    boot = facts.boot
    fix = repair(node, facts)
    faults = [] if found.uvm_loaded else ["nvidia_uvm is not loaded"]
    for path in UVM_NODES:
        if fault := _node_fault(path, found):
            faults.append(f"{path} {fault}")
    if faults:
        observed = ", ".join(faults)
        if found.setuid_helper and _can_load(facts):
            # A process on the host has the helper repair this. One in a container cannot.
            effect, impact = "CUDA fails in containers until the host uses it", Impact.AT_RISK
        else:
            effect, impact = "nvidia-smi works, but CUDA fails for all but root", Impact.DOWN
        summary = f"{observed}: {effect}"
        yield Finding("driver.uvm", summary, observed, "present", fix=fix, impact=impact)

    if boot.module and "nvidia_uvm" not in boot.setup.modules:
        summary = (
            f"kernel {boot.next} has the nvidia module, but no nvidia_uvm, which CUDA needs: "
            "reinstall the package of the driver's modules"
        )
        yield Finding("driver.uvm_next_boot", summary, "no module", "nvidia_uvm")
    elif not (faults or found.uvm_loader or found.setuid_helper):
        summary = "nothing loads nvidia_uvm and makes its nodes at boot: CUDA would fail after one"
        yield Finding("driver.uvm_next_boot", summary, "loaded by hand", "at boot", fix=fix)


def _node_fault(path: str, found: Devices) -> str:
    device = found.nodes.get(path)
    if device is None:
        return "is missing"
    if device.is_folder:
        return "is a folder"
    if found.uvm_loaded and device.major not in (None, found.uvm_major):
        return "is left from an earlier load of the module"
    return ""


def _gpu_nodes(node: Node, facts: Facts, found: Devices) -> Iterator[Finding]:
    present = [path for path, device in found.nodes.items() if not device.is_folder]
    numbered = [path for path in present if path.removeprefix("/dev/nvidia").isdigit()]
    lacking = [] if "/dev/nvidiactl" in present else ["/dev/nvidiactl"]
    if len(numbered) < len(facts.gpus.answering):
        lacking.append(f"the nodes of {len(facts.gpus.answering) - len(numbered)} GPUs")
    if lacking and not found.setuid_helper:
        observed = " and ".join(lacking)
        summary = f"/dev lacked {observed}, which only root can make: CUDA fails for everyone else"
        yield Finding("driver.device_nodes", summary, observed, "present", fix=repair(node, facts))


def _is_for_root_alone(device: DeviceNode) -> bool:
    """A site may well keep its GPUs for one group or one user."""
    for_everyone = device.mode & _OTHERS_READ_WRITE == _OTHERS_READ_WRITE
    for_a_group = device.group != 0 and device.mode & _GROUP_READ_WRITE == _GROUP_READ_WRITE
    return not (for_everyone or for_a_group or device.user != 0 or device.is_folder)


def _access(facts: Facts, found: Devices) -> Iterator[Finding]:
    """Who may use the GPUs is the site's decision, so this has no fix."""
    closed = {path: node.mode for path, node in found.nodes.items() if _is_for_root_alone(node)}
    # Only profilers and debuggers open this one.
    closed.pop("/dev/nvidia-uvm-tools", None)
    if closed:
        observed = ", ".join(f"{path} ({mode:04o})" for path, mode in closed.items())
        options = [rule.quoted for rule in facts.boot.setup.rules if "DeviceFile" in rule.value]
        summary = f"only root can open {observed}, so CUDA fails for everyone else"
        summary = advice.with_evidence(summary, options)
        yield Finding("driver.device_access", summary, observed, "open to a group or to all")
    else:
        yield from _access_after_boot(facts, found)


def _access_after_boot(facts: Facts, found: Devices) -> Iterator[Finding]:
    """Module options that would close the nodes to users from the next boot on.

    If the loaded module has them already and the nodes are open, udev or the like overrules them.
    """
    rules = [r for r in facts.boot.setup.rules if r.kind == "options" and "DeviceFile" in r.value]
    text = " ".join(rule.value for rule in rules)
    options = {
        name: int(value, 8 if value.startswith("0") else 10)
        for name, value in re.findall(r"NVreg_(\w+)=(0[0-7]*|[1-9]\d*)\b", text)
    }
    mode = options.get("DeviceFileMode")
    if mode is None or mode == found.file_mode or options.get("ModifyDeviceFiles") == 0:
        return
    user, group = options.get("DeviceFileUID", 0), options.get("DeviceFileGID", 0)
    if _is_for_root_alone(DeviceNode(mode, user, group, is_folder=False, major=None)):
        summary = advice.with_evidence(
            "from the next boot on, only root could open the GPUs:", (r.quoted for r in rules)
        )
        wanted = "open to a group or to all"
        yield Finding("driver.device_access", summary, f"{mode:04o}", wanted, impact=Impact.AT_RISK)
