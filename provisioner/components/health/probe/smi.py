"""Each GPU's part of `nvidia-smi -q -x`, as values by their paths, and the state of its NVLinks."""

import os
import re
from collections import Counter
from typing import Dict, Iterator, List, Tuple
from xml.etree import ElementTree

from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.remote import pci
from provisioner.remote.shell import MISSING, TIMED_OUT, Reply, run

Values = Dict[str, str]

# Patterns of the paths that the controller reads, under the names of every driver branch.
_PATHS = (
    "product_name|serial|uuid|vbios_version|board_part_number|pci/pci_sub_system_id",
    "persistence_mode|compute_mode|mig_mode/current_mig|ecc_mode/(current|pending)_ecc",
    "gpu_virtualization_mode/virtualization_mode",
    "ecc_errors/volatile/(.*uncorrectable.*|double_bit/total)",
    "ecc_errors/(aggregate/sram_threshold_exceeded|.*_repair_pending|unrepairable_memory)",
    "remapped_rows/remapped_row_(pending|failure)",
    "retired_pages/(.*/retired_count|pending_.*)",
    "fan_speed|temperature/gpu_temp",
    "gpu_recovery_action|gpu_reset_status/.*",
    "clocks_(event|throttle)_reasons/.*_hw_.*",
    "fabric/(state|status|health/(summary|bandwidth|route_unhealthy|incorrect_configuration))",
    "pci/pci_gpu_link_info/link_widths/current_link_width|performance_state",
    "gpu_power_readings/current_power_limit|power_readings/power_limit",
    "(gpu_)?power_readings/default_power_limit",
)
_WANTED = re.compile("|".join(_PATHS))
# All that is wanted comes before these. Some drivers print the clocks as broken XML, and none
# escapes a process's name, which its user chooses.
_END_OF_WANTED = re.compile(r"<(supported_clocks|processes|/gpu)>")
# These have no NVLink, or only through a bridge that few nodes have. A call is saved on them.
_CARD = re.compile(r"(?i)PCIe|RTX|GeForce|Quadro|\b(T4|L4|L40S?|A2|A10G?|A16|A30|A40)\b")


def collect(expects_nvlinks: bool = False) -> Reply:
    """Empty where the host has no driver loaded, or no nvidia-smi."""
    # Run as root, nvidia-smi loads the module if it can, and the probe must change nothing.
    if not os.path.exists("/proc/driver/nvidia/version"):
        return {}
    done = run(["nvidia-smi", "-q", "-x"], SMI_SECONDS)
    if done.rc == MISSING:
        return {}
    if done.rc == TIMED_OUT:
        return {"gpus": {}, "error": done.err, "hung": True}
    try:
        gpus = _genuine(done.out)
    except ElementTree.ParseError as error:
        return {"gpus": {}, "error": f"its XML is malformed: {error}"}
    if not gpus:
        return {"gpus": {}, "error": done.tail(2)[:300] or f"exit code {done.rc}"}
    cuda = re.search(r"<cuda_version>(\d+\.\d+)", done.out.partition("<gpu ")[0])
    links = {}
    if expects_nvlinks or not all(
        _CARD.search(each.get("product_name", "")) for each in gpus.values()
    ):
        links = count_links(run(["nvidia-smi", "nvlink", "-s"], SMI_SECONDS).out)
    return {"gpus": gpus, "error": "", "cuda": cuda and cuda.group(1), "nvlinks": links}


def _genuine(xml: str) -> Dict[str, Values]:
    """A process's name can spell out a second account of a GPU. Asked alone, a GPU comes first."""
    parts = split_by_gpu(xml)
    accounts = Counter(address for address, _ in parts)
    on_bus = {os.path.basename(path) for path in pci.devices(pci.NVIDIA)}
    gpus = {}
    for address, part in dict(parts).items():
        if address not in on_bus:
            continue
        if accounts[address] > 1:
            alone = split_by_gpu(run(["nvidia-smi", "-q", "-x", "-i", address], SMI_SECONDS).out)
            if not alone:
                continue
            part = alone[0][1]
        gpus[address] = values_of(part)
    return gpus


def split_by_gpu(xml: str) -> List[Tuple[str, str]]:
    """Each GPU's bus address, as sysfs spells it, with the elements that describe it."""
    _, *pieces = re.split(r'<gpu id="([0-9A-Fa-f]+:[0-9A-Fa-f:.]+)">', xml)
    return [
        (pci.as_in_sysfs(address), _END_OF_WANTED.split(text, maxsplit=1)[0])
        for address, text in zip(pieces[::2], pieces[1::2])
    ]


def values_of(elements: str) -> Values:
    leaves = _leaves(ElementTree.fromstring(f"<gpu>{elements}</gpu>"), "")
    return {path: text for path, text in leaves if _WANTED.fullmatch(path)}


def _leaves(parent: ElementTree.Element, prefix: str) -> Iterator[Tuple[str, str]]:
    for element in parent:
        if len(element):
            yield from _leaves(element, f"{prefix}{element.tag}/")
        else:
            yield prefix + element.tag, (element.text or "").strip()


def count_links(listing: str) -> Dict[str, Dict[str, int]]:
    """How many links `nvlink -s` lists for each GPU, by its UUID, and how many are active."""
    _, *pieces = re.split(r"(?m)^GPU \d+: .*\(UUID: (\S+)\)", listing)
    return {
        uuid: {
            "listed": len(re.findall(r"(?m)^\s*Link \d+:", below)),
            "active": len(re.findall(r"(?m)^\s*Link \d+: [\d.]+ GB/s", below)),
        }
        for uuid, below in zip(pieces[::2], pieces[1::2])
        # Anything else, such as an error or the refusal under MIG, tells nothing of the links.
        if re.search(r"Link \d+:|all links are inActive|does not have or support", below)
    }
