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


# The recovery actions that ask for a reboot or a reset, in nvidia-smi's report and Xid 154 alike.
REBOOT_ACTIONS = ".*reboot.*"
RESET_ACTIONS = ".*reset.*|drain p2p"
_ABOVE_ZERO = r"[1-9]\d*"
# Any words but `None`, and those of NVML's errors, which nvidia-smi prints in place of a value.
_ANY_BUT_NONE = r"(?!none$|.*(error|lost|insufficient|invalid|timeout|not |uninit|deprecated)).+"
_CHECK_FABRIC = "check the rack's switch trays and their Fabric Manager"

# Of those with one name, only the first that holds is reported.
SIGNALS = (
    Signal(
        name="ecc",
        id="health.ecc",
        meaning="uncorrectable ECC errors",
        paths=(
            "ecc_errors/volatile/dram_uncorrectable",
            "ecc_errors/volatile/sram_uncorrectable_parity",
            "ecc_errors/volatile/sram_uncorrectable_secded",
            "ecc_errors/volatile/sram_uncorrectable",
            "ecc_errors/volatile/double_bit/total",
        ),
        faulty=_ABOVE_ZERO,
        healthy="0",
        remedy=Remedy.RESET,
        impact=Impact.DOWN,
    ),
    Signal(
        name="sram",
        id="health.sram",
        meaning="SRAM errors above NVIDIA's threshold",
        paths=("ecc_errors/aggregate/sram_threshold_exceeded",),
        faulty="yes",
        healthy="no",
        remedy=Remedy.SERVICE,
        impact=Impact.DOWN,
    ),
    Signal(
        name="remap failure",
        id="health.remap_failure",
        meaning="a failed row remap",
        paths=("remapped_rows/remapped_row_failure",),
        faulty="yes",
        healthy="no",
        remedy=Remedy.SERVICE,
        impact=Impact.DOWN,
    ),
    Signal(
        name="unrepairable memory",
        id="health.remap_failure",
        meaning="memory that cannot be repaired",
        paths=("ecc_errors/unrepairable_memory",),
        faulty="yes",
        healthy="no",
        remedy=Remedy.SERVICE,
        impact=Impact.DOWN,
    ),
    Signal(
        name="remap pending",
        id="health.remap_pending",
        meaning="a pending row remap",
        paths=("remapped_rows/remapped_row_pending",),
        faulty="yes",
        healthy="no",
        remedy=Remedy.RESET,
        impact=Impact.AT_RISK,
    ),
    Signal(
        name="retirement pending",
        id="health.retired_pages",
        meaning="a page that waits to be retired",
        paths=("retired_pages/pending_retirement", "retired_pages/pending_blacklist"),
        faulty="yes",
        healthy="no",
        remedy=Remedy.RESET,
        impact=Impact.AT_RISK,
    ),
    Signal(
        name="repair pending",
        id="health.repair_pending",
        meaning="a pending repair of a memory channel or a TPC",
        paths=("ecc_errors/channel_repair_pending", "ecc_errors/tpc_repair_pending"),
        faulty="yes",
        healthy="no",
        remedy=Remedy.RESET,
        impact=Impact.AT_RISK,
    ),
    Signal(
        name="recovery",
        id="health.recovery",
        meaning="been marked by the driver for a reboot",
        paths=("gpu_recovery_action",),
        faulty=REBOOT_ACTIONS,
        healthy="none",
        remedy=Remedy.REBOOT,
        impact=Impact.DOWN,
    ),
    Signal(
        name="recovery",
        id="health.recovery",
        meaning="been marked by the driver for a reset",
        paths=(
            "gpu_recovery_action",
            "gpu_reset_status/reset_required",
            "gpu_reset_status/drain_and_reset_recommended",
        ),
        faulty=f"yes|{RESET_ACTIONS}",
        healthy="no|none",
        remedy=Remedy.RESET,
        impact=Impact.DOWN,
    ),
    Signal(
        name="recovery",
        id="health.recovery",
        meaning="been marked by the driver for another recovery",
        paths=("gpu_recovery_action",),
        faulty=_ANY_BUT_NONE,
        healthy="none",
        remedy=Remedy.BY_HAND,
        impact=Impact.DOWN,
        advice="take the action that is quoted below",
    ),
    Signal(
        name="slowdown",
        id="health.slowdown",
        meaning="a power brake",
        paths=_slowdown("hw_power_brake_slowdown"),
        faulty="active",
        healthy="not active",
        remedy=Remedy.BY_HAND,
        impact=Impact.AT_RISK,
        advice="check the node's power supplies, and its BMC's log",
    ),
    Signal(
        name="slowdown",
        id="health.slowdown",
        meaning="a thermal slowdown",
        paths=_slowdown("hw_thermal_slowdown"),
        faulty="active",
        healthy="not active",
        remedy=Remedy.BY_HAND,
        impact=Impact.AT_RISK,
        advice="check the node's cooling",
    ),
    Signal(
        name="slowdown",
        id="health.slowdown",
        meaning="a hardware slowdown",
        paths=_slowdown("hw_slowdown"),
        faulty="active",
        healthy="not active",
        remedy=Remedy.BY_HAND,
        impact=Impact.AT_RISK,
        advice="check the node's cooling and power supplies",
    ),
    Signal(
        name="sensor",
        id="health.sensor",
        meaning="a fan or a sensor that does not answer",
        paths=("fan_speed", "temperature/gpu_temp"),
        faulty="unknown error",
        healthy=".*",
        remedy=Remedy.BY_HAND,
        impact=Impact.AT_RISK,
        advice="check its fan and its power, then power-cycle the node",
    ),
    Signal(
        name="fabric",
        id="health.fabric",
        meaning="an unhealthy fabric",
        paths=("fabric/health/summary", "fabric/health/route_unhealthy"),
        faulty="unhealthy|true",
        healthy="healthy|false",
        remedy=Remedy.BY_HAND,
        impact=Impact.DOWN,
        advice=_CHECK_FABRIC,
    ),
    Signal(
        name="fabric",
        id="health.fabric",
        meaning="a fabric that is configured wrongly",
        paths=("fabric/health/incorrect_configuration",),
        faulty=_ANY_BUT_NONE,
        healthy="none",
        remedy=Remedy.BY_HAND,
        impact=Impact.DOWN,
        advice=_CHECK_FABRIC,
    ),
    Signal(
        name="fabric",
        id="health.fabric",
        meaning="a fabric with less than its bandwidth",
        paths=("fabric/health/summary", "fabric/health/bandwidth"),
        faulty="limited.*|degraded",
        healthy="healthy|full",
        remedy=Remedy.BY_HAND,
        impact=Impact.AT_RISK,
        advice=_CHECK_FABRIC,
    ),
)
