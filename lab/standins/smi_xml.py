"""nvidia-smi -q -x, with the element names of the driver's branch.

It has what identifies a GPU and what tells its health, and leaves out clocks, encoders and such.
"""

import time
from collections.abc import Iterator

from gpu_state import Gpu, on_or_off
from smi_listings import CUDA

# An element holds text, or other elements. A list repeats it, and None is printed as N/A.
Elements = dict[str, "str | int | Elements | list[Elements] | None"]
Version = tuple[int, ...]
DEPRECATED = "Requested functionality has been deprecated"


def _yes_or_no(gpu: Gpu, fault: str) -> str:
    return "Yes" if gpu.has(fault) else "No"


def _instances(gpu: Gpu) -> Elements | str:
    if not gpu.instances:
        return "None"
    return {
        "mig_device": [
            {"index": number, "gpu_instance_id": number + 1, "compute_instance_id": 0}
            for number in range(len(gpu.instances))
        ]
    }


def _recovery(gpu: Gpu, version: Version) -> Elements:
    action = gpu.recovery_action
    if version >= (580,):
        return {"gpu_recovery_action": action}
    if version >= (570,):
        return {
            "gpu_reset_status": {
                "reset_required": DEPRECATED,
                "drain_and_reset_recommended": DEPRECATED,
            },
            "gpu_recovery_action": action,
        }
    if version >= (535,):
        return {
            "gpu_reset_status": {
                "reset_required": "Yes" if action in ("Reset", "Reboot") else "No",
                "drain_and_reset_recommended": "Yes" if action == "Drain and Reset" else "No",
            }
        }
    return {}


def _pci(gpu: Gpu) -> Elements:
    generation = gpu.model.pcie_generation
    return {
        "pci_bus": gpu.address[5:7].upper(),
        "pci_device": gpu.address[8:10].upper(),
        "pci_domain": "0000",
        "pci_device_id": f"{gpu.device.upper()}10DE",
        "pci_bus_id": gpu.bus_id,
        "pci_gpu_link_info": {
            "pcie_gen": {"max_link_gen": generation, "current_link_gen": generation},
            "link_widths": {"max_link_width": "16x", "current_link_width": f"{gpu.pcie_width}x"},
        },
        "replay_counter": 0,
        "replay_rollover_counter": 0,
    }


def _clock_events(gpu: Gpu, version: Version) -> Elements:
    stem = "clocks_event_reason" if version >= (535,) else "clocks_throttle_reason"
    return {
        f"{stem}s": {
            f"{stem}_{name}": "Active" if bit else "Not Active"
            for name, bit in gpu.clock_events.items()
        }
    }


def _ecc_errors(gpu: Gpu, version: Version) -> Elements:
    is_split = version >= (535, 161) and not gpu.model.retires_pages
    sram = ["sram_uncorrectable"]
    if is_split:
        sram = ["sram_uncorrectable_parity", "sram_uncorrectable_secded"]
    zeros: Elements = dict.fromkeys(["sram_correctable", *sram, "dram_correctable"], 0)
    volatile: Elements = {**zeros, "dram_uncorrectable": gpu.volatile_errors}
    aggregate: Elements = {**zeros, "dram_uncorrectable": gpu.lifetime_errors}
    if is_split:
        aggregate["sram_threshold_exceeded"] = _yes_or_no(gpu, "sram-threshold")
    if not gpu.has_ecc:
        volatile, aggregate = dict.fromkeys(volatile), dict.fromkeys(aggregate)
    errors: Elements = {"volatile": volatile, "aggregate": aggregate}
    if is_split and version >= (580,):
        errors["channel_repair_pending"] = _yes_or_no(gpu, "repair-pending")
        errors["tpc_repair_pending"] = "No"
    # The capture of a GB200 has it with 580 already.
    if is_split and (version >= (595,) or gpu.device == "2941"):
        errors["unrepairable_memory"] = None
    return errors


def _retired_pages(gpu: Gpu) -> Elements:
    retires = gpu.model.retires_pages
    pending = _yes_or_no(gpu, "retirement-pending") if retires else None
    return {
        "multiple_single_bit_retirement": {"retired_count": 0 if retires else None},
        "double_bit_retirement": {"retired_count": gpu.replaced_memory if retires else None},
        "pending_blacklist": pending,
        "pending_retirement": pending,
    }


def _remapped_rows(gpu: Gpu) -> Elements | None:
    if not gpu.shows_remaps:
        return None
    return {
        "remapped_row_corr": 0,
        "remapped_row_unc": gpu.replaced_memory,
        "remapped_row_pending": _yes_or_no(gpu, "remap-pending"),
        "remapped_row_failure": _yes_or_no(gpu, "remap-failure"),
    }


def _power(gpu: Gpu, version: Version) -> Elements:
    limit, default = f"{gpu.power_limit:.2f} W", f"{gpu.model.watts:.2f} W"
    bounds: Elements = {
        "default_power_limit": default,
        "min_power_limit": f"{gpu.model.least_watts:.2f} W",
        "max_power_limit": default,
    }
    if version < (535,):
        return {"power_readings": {"power_limit": limit, "enforced_power_limit": limit, **bounds}}
    limits: Elements = {"current_power_limit": limit, "requested_power_limit": limit, **bounds}
    # The same names come again, for a Grace module.
    return {"gpu_power_readings": limits, "module_power_readings": dict.fromkeys(limits)}


def _fabric(gpu: Gpu, version: Version) -> Elements:
    fabric: Elements = {**gpu.fabric}
    if version < (535,):
        return {}
    if version < (570,):
        return {"fabric": {"state": fabric["state"], "status": fabric["status"]}}
    health: Elements = {"summary": gpu.fabric_health} if version >= (580,) else {}
    health |= dict.fromkeys(("bandwidth", "route_recovery_in_progress", "route_unhealthy"))
    return {"fabric": {**fabric, "health": health}}


def _processes(jobs: dict[int, str]) -> Elements:
    return {
        "process_info": [
            {
                "gpu_instance_id": None,
                "compute_instance_id": None,
                "pid": pid,
                "type": "C",
                "process_name": name,
                "used_memory": "512 MiB",
            }
            for pid, name in jobs.items()
        ]
    }


def _gpu(index: int, gpu: Gpu, version: Version, jobs: dict[int, str]) -> Elements:
    return {
        "product_name": gpu.name,
        "product_brand": "NVIDIA",
        "product_architecture": gpu.model.architecture,
        "persistence_mode": "Enabled" if gpu.is_persistent else "Disabled",
        "mig_mode": {"current_mig": gpu.mig_mode, "pending_mig": gpu.pending_mig_mode},
        "mig_devices": _instances(gpu),
        "serial": gpu.serial,
        "uuid": gpu.uuid,
        "minor_number": index,
        "vbios_version": gpu.vbios,
        **_recovery(gpu, version),
        "pci": _pci(gpu),
        "performance_state": "P0",
        **_clock_events(gpu, version),
        "fb_memory_usage": {"total": f"{gpu.model.memory} MiB", "used": f"{512 * len(jobs)} MiB"},
        "compute_mode": gpu.compute_mode,
        "ecc_mode": {
            "current_ecc": on_or_off(gpu.has_ecc),
            "pending_ecc": on_or_off(gpu.will_have_ecc),
        },
        "ecc_errors": _ecc_errors(gpu, version),
        "retired_pages": _retired_pages(gpu),
        "remapped_rows": _remapped_rows(gpu),
        "temperature": {"gpu_temp": f"{31 + index} C"},
        **_power(gpu, version),
        **_fabric(gpu, version),
        "processes": _processes(jobs),
    }


def _lines(elements: Elements, depth: int) -> Iterator[str]:
    indent = "\t" * depth
    for name, content in elements.items():
        if isinstance(content, dict | list):
            for children in content if isinstance(content, list) else [content]:
                yield f"{indent}<{name}>"
                yield from _lines(children, depth + 1)
                yield f"{indent}</{name}>"
        else:
            text = "N/A" if content is None else str(content)
            yield f"{indent}<{name}>{text.replace('&', '&amp;').replace('<', '&lt;')}</{name}>"


def document(gpus: dict[int, Gpu], driver: str, jobs: dict[int, dict[int, str]]) -> Iterator[str]:
    """`gpus` and `jobs` are by index."""
    version = tuple(map(int, driver.split(".")))
    schema = 11 + sum(version >= (since,) for since in (535, 580))
    yield '<?xml version="1.0" ?>'
    yield f'<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v{schema}.dtd">'
    yield "<nvidia_smi_log>"
    head: Elements = {
        "timestamp": time.ctime(),
        "driver_version": driver,
        "cuda_version": CUDA.get(version[0]),
        "attached_gpus": len(gpus),
    }
    yield from _lines(head, 1)
    for index, gpu in gpus.items():
        yield f'\t<gpu id="{gpu.bus_id}">'
        yield from _lines(_gpu(index, gpu, version, jobs.get(index, {})), 2)
        yield "\t</gpu>\n"
    yield "</nvidia_smi_log>"
