"""nvidia-smi --query-gpu, with the fields that the driver's branch knows."""

from collections.abc import Iterator

from gpu_state import Gpu, on_or_off
from nvml import Refusal
from smi_listings import branch_of, no_handle

# None is printed as [N/A].
Fields = dict[str, str | int | None]
_ALIASES = {
    "retired_pages.sbe": "retired_pages.single_bit_ecc.count",
    "retired_pages.dbe": "retired_pages.double_bit.count",
}
_UNITS = {"power": " [W]", "memory": " [MiB]"}
# The first of the lab's branches with the fields that begin so.
_SINCE = {
    "compute_cap": 535,
    "clocks_event_reasons.": 535,
    "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded": 535,
    "gpu_recovery_action": 570,
    "inforom.checksum_validation": 575,
    "fabric.health.summary": 580,
}


def _yes_or_no(gpu: Gpu, fault: str) -> str:
    return "Yes" if gpu.has(fault) else "No"


def _memory(gpu: Gpu) -> Fields:
    threshold = None if gpu.model.retires_pages else _yes_or_no(gpu, "sram-threshold")
    errors: Fields = {
        "ecc.errors.uncorrected.volatile.dram": gpu.volatile_errors,
        "ecc.errors.uncorrected.volatile.sram": 0,
        "ecc.errors.uncorrected.volatile.total": gpu.volatile_errors,
        "ecc.errors.uncorrected.aggregate.total": gpu.lifetime_errors,
        "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded": threshold,
    }
    pages: Fields = {
        "retired_pages.single_bit_ecc.count": 0,
        "retired_pages.double_bit.count": gpu.replaced_memory,
        "retired_pages.pending": _yes_or_no(gpu, "retirement-pending"),
    }
    rows: Fields = {
        "remapped_rows.correctable": 0,
        "remapped_rows.uncorrectable": gpu.replaced_memory,
        "remapped_rows.pending": _yes_or_no(gpu, "remap-pending"),
        "remapped_rows.failure": _yes_or_no(gpu, "remap-failure"),
    }
    return {
        "ecc.mode.current": on_or_off(gpu.has_ecc),
        "ecc.mode.pending": on_or_off(gpu.will_have_ecc),
        **(errors if gpu.has_ecc else dict.fromkeys(errors)),
        **(pages if gpu.model.retires_pages else dict.fromkeys(pages)),
        **(rows if gpu.shows_remaps else dict.fromkeys(rows)),
    }


def _clock_events(gpu: Gpu) -> Fields:
    events = gpu.clock_events
    reasons = {name: "Active" if bit else "Not Active" for name, bit in events.items()}
    reasons["active"] = f"0x{sum(events.values()):016X}"
    return {
        f"{group}.{name}": value
        for group in ("clocks_event_reasons", "clocks_throttle_reasons")
        for name, value in reasons.items()
    }


def fields_of(index: int, gpu: Gpu, driver: str) -> Fields:
    fields: Fields = {
        "index": index,
        "name": gpu.name,
        "serial": gpu.serial,
        "uuid": gpu.uuid,
        "pci.bus_id": gpu.bus_id,
        "vbios_version": gpu.vbios,
        "driver_version": driver,
        "compute_cap": gpu.compute_cap,
        "persistence_mode": "Enabled" if gpu.is_persistent else "Disabled",
        "mig.mode.current": gpu.mig_mode,
        "mig.mode.pending": gpu.pending_mig_mode,
        "compute_mode": gpu.compute_mode,
        "power.limit": f"{gpu.power_limit:.2f} W",
        "power.default_limit": f"{gpu.model.watts:.2f} W",
        "power.min_limit": f"{gpu.model.least_watts:.2f} W",
        "power.max_limit": f"{gpu.model.watts:.2f} W",
        "memory.total": f"{gpu.model.memory} MiB",
        "pcie.link.gen.current": gpu.model.pcie_generation,
        "pcie.link.gen.gpucurrent": gpu.model.pcie_generation,
        "pcie.link.gen.max": gpu.model.pcie_generation,
        "pcie.link.width.current": gpu.pcie_width,
        "pcie.link.width.max": 16,
        "inforom.checksum_validation": "invalid" if gpu.has("inforom") else "valid",
        "gpu_recovery_action": gpu.recovery_action,
        **_clock_events(gpu),
        **_memory(gpu),
        **{f"fabric.{name}": value for name, value in gpu.fabric.items()},
        "fabric.health.summary": gpu.fabric_health,
        "fabric.health.bandwidth": "N/A",
        "fabric.health.route_unhealthy": "N/A",
    }
    too_new = tuple(start for start, since in _SINCE.items() if branch_of(driver) < since)
    return {name: value for name, value in fields.items() if not name.startswith(too_new)}


def table(gpus: dict[int, Gpu], driver: str, asked: list[str], style: str) -> Iterator[str]:
    names = [_ALIASES.get(name, name) for name in asked]
    rows = {index: fields_of(index, gpu, driver) for index, gpu in gpus.items()}
    for name in names:
        if any(name not in fields for fields in rows.values()):
            raise Refusal(2, f'Field "{name}" is not a valid field to query.')
    if "noheader" not in style:
        yield ", ".join(name + _UNITS.get(name.partition(".")[0], "") for name in names)
    for index, fields in rows.items():
        cells = ["[N/A]" if fields[name] is None else str(fields[name]) for name in names]
        if "nounits" in style:
            cells = [cell.removesuffix(" W").removesuffix(" MiB") for cell in cells]
        yield no_handle(index, gpus[index]) if gpus[index].is_lost else ", ".join(cells)
