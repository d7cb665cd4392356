"""The values of `nvidia-smi -q -x` that tell of a fault. docs/health.md has them as a table."""

from dataclasses import dataclass

from provisioner.components.health.fault import Remedy
from provisioner.model.finding import Impact

RETIRED_PAGES_LIMIT = 60  # NVIDIA takes a GPU back from this many. Its table has room for 64.


@dataclass(frozen=True)
class Signal:
    name: str  # in the journal
    id: str  # of its finding
    meaning: str
    paths: tuple[str, ...]  # below the element `gpu`, under the names of every driver branch
    faulty: str  # a pattern, in any case
    healthy: str  # likewise. A value that matches neither could not be read.
    remedy: Remedy
    impact: Impact
    advice: str = ""


def _slowdown(reason: str) -> tuple[str, ...]:
    """Driver 535 renamed them."""
    kinds = ("event", "throttle")
    return tuple(f"clocks_{kind}_reasons/clocks_{kind}_reason_{reason}" for kind in kinds)


_ABOVE_ZERO = r"[1-9]\d*"
_CHECK_FABRIC = "check the rack's switch trays and their Fabric Manager"

# Of those with one name, only the first that holds is reported.
SIGNALS = (
    Signal(
        "ecc",
        "health.ecc",
        "uncorrectable ECC errors",
        (
            "ecc_errors/volatile/dram_uncorrectable",
            "ecc_errors/volatile/sram_uncorrectable_parity",
            "ecc_errors/volatile/sram_uncorrectable_secded",
            "ecc_errors/volatile/sram_uncorrectable",
            "ecc_errors/volatile/double_bit/total",
        ),
        _ABOVE_ZERO,
        "0",
        Remedy.RESET,
        Impact.DOWN,
    ),
    Signal(
        "sram",
        "health.sram",
        "SRAM errors above NVIDIA's threshold",
        ("ecc_errors/aggregate/sram_threshold_exceeded",),
        "yes",
        "no",
        Remedy.SERVICE,
        Impact.DOWN,
    ),
    Signal(
        "remap failure",
        "health.remap_failure",
        "a failed row remap",
        ("remapped_rows/remapped_row_failure",),
        "yes",
        "no",
        Remedy.SERVICE,
        Impact.DOWN,
    ),
    Signal(
        "unrepairable memory",
        "health.remap_failure",
        "memory that cannot be repaired",
        ("ecc_errors/unrepairable_memory",),
        "yes",
        "no",
        Remedy.SERVICE,
        Impact.DOWN,
    ),
    Signal(
        "remap pending",
        "health.remap_pending",
        "a pending row remap",
        ("remapped_rows/remapped_row_pending",),
        "yes",
        "no",
        Remedy.RESET,
        Impact.AT_RISK,
    ),
    Signal(
        "retirement pending",
        "health.retired_pages",
        "a page that waits to be retired",
        ("retired_pages/pending_retirement", "retired_pages/pending_blacklist"),
        "yes",
        "no",
        Remedy.RESET,
        Impact.AT_RISK,
    ),
    Signal(
        "repair pending",
        "health.repair_pending",
        "a pending repair of a memory channel or a TPC",
        ("ecc_errors/channel_repair_pending", "ecc_errors/tpc_repair_pending"),
        "yes",
        "no",
        Remedy.RESET,
        Impact.AT_RISK,
    ),
    Signal(
        "recovery",
        "health.recovery",
        "a driver that asks for a reboot",
        ("gpu_recovery_action",),
        ".*reboot.*",
        "none",
        Remedy.REBOOT,
        Impact.DOWN,
    ),
    Signal(
        "recovery",
        "health.recovery",
        "a driver that asks for a reset",
        (
            "gpu_recovery_action",
            "gpu_reset_status/reset_required",
            "gpu_reset_status/drain_and_reset_recommended",
        ),
        "yes|.*reset.*|drain p2p",
        "no|none",
        Remedy.RESET,
        Impact.DOWN,
    ),
    Signal(
        "recovery",
        "health.recovery",
        "a driver that asks for another recovery",
        ("gpu_recovery_action",),
        "(?!none$|.*(error|lost|permission)).+",
        "none",
        Remedy.BY_HAND,
        Impact.DOWN,
        "do what the driver names",
    ),
    Signal(
        "slowdown",
        "health.slowdown",
        "a power brake",
        _slowdown("hw_power_brake_slowdown"),
        "active",
        "not active",
        Remedy.BY_HAND,
        Impact.AT_RISK,
        "check the node's power supplies, and its BMC's log",
    ),
    Signal(
        "slowdown",
        "health.slowdown",
        "a thermal slowdown",
        _slowdown("hw_thermal_slowdown"),
        "active",
        "not active",
        Remedy.BY_HAND,
        Impact.AT_RISK,
        "check the node's cooling",
    ),
    Signal(
        "slowdown",
        "health.slowdown",
        "a hardware slowdown",
        _slowdown("hw_slowdown"),
        "active",
        "not active",
        Remedy.BY_HAND,
        Impact.AT_RISK,
        "check the node's cooling and power supplies",
    ),
    Signal(
        "sensor",
        "health.sensor",
        "a fan or a sensor that does not answer",
        ("fan_speed", "temperature/gpu_temp"),
        "unknown error",
        ".*",
        Remedy.BY_HAND,
        Impact.AT_RISK,
        "check its fan and its power, then power-cycle the node",
    ),
    Signal(
        "fabric",
        "health.fabric",
        "an unhealthy fabric",
        ("fabric/health/summary", "fabric/health/route_unhealthy"),
        "unhealthy|true",
        "healthy|false",
        Remedy.BY_HAND,
        Impact.DOWN,
        _CHECK_FABRIC,
    ),
    Signal(
        "fabric",
        "health.fabric",
        "a fabric that is configured wrongly",
        ("fabric/health/incorrect_configuration",),
        "(?!none$|.*(error|lost|permission)).+",
        "none",
        Remedy.BY_HAND,
        Impact.DOWN,
        _CHECK_FABRIC,
    ),
    Signal(
        "fabric",
        "health.fabric",
        "a fabric with less than its bandwidth",
        ("fabric/health/summary", "fabric/health/bandwidth"),
        "limited.*|degraded",
        "healthy|full",
        Remedy.BY_HAND,
        Impact.AT_RISK,
        _CHECK_FABRIC,
    ),
)
