"""What an assessment reports: findings, with their impact and their fixes."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Literal, cast

from provisioner.model import explanations
from provisioner.model.fault_key import FaultKey
from provisioner.model.fix import Fix
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source


class Disruption(IntEnum):
    """How much a fix disturbs the work on a node. The greater is the worse."""

    SAFE = 0
    RESTART = 1
    REBOOT = 2

    def __str__(self) -> str:
        return self.name.lower()


class Impact(IntEnum):
    """What a finding means for GPU work. The greater is the worse."""

    DRIFT = 1  # the node only differs from the inventory
    AT_RISK = 2  # GPU work runs, but will not survive a reboot or an update, or is degrading
    DOWN = 3  # GPU work fails now, or its results cannot be trusted

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def heading(self) -> str:
        return self.name.replace("_", " ")


class Trait(Enum):
    """A kind of finding that some decision cares about. findings.yaml gives each id its traits.

    Decisions ask `finding.has(...)`, and never read an id or a summary.
    """

    # For judging a node after a disruption.
    GPU_SERVICE = "gpu_service"  # it is about a part that GPU work needs
    CONTAINER_RUNTIME = "container_runtime"  # it can be seen whether or not the GPUs answer
    NO_RUNTIME = "no_runtime"  # a warning on a new node, but a fault on one that had a runtime
    EXPLAINS_SILENT_GPUS = "explains_silent_gpus"  # it may be why GPUs do not answer after a boot
    GPU_GONE = "gpu_gone"  # where it is an outage, a GPU that the node should have does not answer
    MENDED_BY_REBOOT = "mended_by_reboot"  # once the driver on disk is right
    MENDED_BY_MIG_MANAGER = "mended_by_mig_manager"  # if the node has a MIG layout
    GPU_FAULT = "gpu_fault"  # of the hardware. The ladder of repairs remembers what it has tried
    FAILED_DIAGNOSTICS = (
        "failed_diagnostics"  # it is the last test's result, which the next replaces
    )
    CANNOT_BE_DIAGNOSED = "cannot_be_diagnosed"  # the node lacks what `health.diagnostics` needs
    NEEDS_SERVICE = "needs_service"  # a GPU has been handed to a person, who must acknowledge it
    DEPENDS_ON_PEERS = "depends_on_peers"  # the work on other nodes may end it, and none on this

    # For deciding whether a run may work on a node.
    LOCKED = "locked"  # another run holds the node
    PAUSED = "paused"  # a person has said to leave the node alone
    UNFINISHED_TURN = "unfinished_turn"  # an earlier run has not returned the node to service
    NO_ROLLBACK = "no_rollback"  # the change could not be undone
    CHANGES_VERSION = "changes_version"  # its fix installs another version, which a person decides
    COMPLETES_UPDATE = "completes_update"  # an installed update is not complete while it holds
    LIMITS_UPDATE = "limits_update"  # the node cannot take the newest, whatever like nodes do
    VERSION_GONE = "version_gone"  # a version that the run is held to is no longer on offer
    FIRST_SETUP = "first_setup"  # it is what a node shows that was never provisioned

    SITE_CHECK = "site_check"  # it is the failure of a site's own check
    MISSING_FACTS = "missing_facts"  # saved facts lack something that the node itself could tell

    # For the components' own decisions.
    DRIVER_OUTAGE = "driver_outage"  # where it is an outage, it says how the driver has failed
    STRANDS_MODULES = "strands_modules"  # a kernel would lack third parties' modules
    BEYOND_HANDLER = "beyond_handler"  # a working nvidia handler does not lessen its impact

    TRANSIENT = "transient"  # it clears by itself, given time
    QUARANTINE = "quarantine"  # it needs no repair of its own, and ends once the node is well
    UNSUITABLE = "unsuitable"  # the machine has no GPU, or not a system that we can work on


# No finding keeps this value: it is replaced as the finding is made.
_FROM_CATALOG = cast(Impact, None)


@dataclass(frozen=True)
class PackageRequest:
    """Packages that a component wants. The plan merges all requests into one transaction."""

    transaction: Transaction = field(default_factory=Transaction)
    sources: tuple[Source, ...] = ()
    driver: str | None = None  # the version that the node must end up with
    kernel: str | None = None  # the kernel that will boot afterwards
    unobtainable_after: str = ""  # what it replaces that no repository has any more
    # By setting, the packages that are recorded as ours if the transaction adds them.
    claims: dict[str, tuple[str, ...]] = field(default_factory=dict)
    removes_ours: tuple[str, ...] = ()  # those of its removals that were recorded in that way
    is_dispensable: bool = False  # it is left out rather than have the whole transaction refused
    is_update: bool = False  # `--update` has asked for it
    updates_system: bool = False  # any package may be in it, and its scripts may restart anything


@dataclass(frozen=True)
class Finding:
    id: str
    summary: str
    observed: str = ""
    wanted: str = ""
    severity: Literal["error", "warning"] = "error"
    fix: Fix | None = None
    disruption: Disruption = Disruption.SAFE  # of the fix
    package_request: PackageRequest | None = None
    blocks: bool = False  # nothing on the node is changed while this holds
    forbids_reboot: bool = False  # the node would not come back whole while this holds
    fix_was_withheld: bool = False  # it has a fix, which was taken away since it could not help
    withholding_reason: Literal["doomed", "repeated"] | None = None  # why others lost their fixes
    waits: bool = False  # for a permission, a person or another run
    unknown: bool = False  # the node could not be assessed
    impact: Impact = _FROM_CATALOG  # give it only where it depends on the node's state
    gpus: tuple[str, ...] = ()  # the bus addresses of the GPUs concerned, if it is about some
    faults: tuple[FaultKey, ...] = ()  # of the hardware, where it tells of some
    extra_traits: tuple[Trait, ...] = ()  # those that depend on the state, beside its id's own

    def __post_init__(self) -> None:
        if self.impact is _FROM_CATALOG:
            object.__setattr__(self, "impact", self._usual_impact())

    @property
    def is_outage(self) -> bool:
        return self.impact is Impact.DOWN and self.severity == "error"

    @property
    def headline(self) -> str:
        """The summary without its evidence."""
        return self.summary.partition("\n")[0]

    def has(self, trait: Trait) -> bool:
        if trait in self.extra_traits:
            return True
        entry = explanations.find(self.id)
        return entry is not None and trait.value in entry.traits

    def _usual_impact(self) -> Impact:
        entry = explanations.find(self.id)
        impact = Impact[entry.impact.upper()] if entry else Impact.DRIFT
        if self.unknown or self.severity == "warning":
            # Neither has shown that GPU work fails.
            return min(impact, Impact.AT_RISK)
        return impact


@dataclass(frozen=True)
class Later:
    """Work that is expected once the known changes are made."""

    summary: str
    disruption: Disruption
    # The rest says what a saved plan permits for it.
    mends: tuple[str, ...] = ()  # the ids that its findings will have. `*` stands for any text
    installs: bool = False  # it has a transaction, which cannot be solved yet
    package_request: PackageRequest | None = field(default=None, compare=False)  # if it is known


class Refusal(Exception):
    """What is wanted is not possible, and the node is left as it is."""

    def __init__(
        self,
        id: str,
        summary: str,
        observed: str = "",
        wanted: str = "",
        impact: Impact = _FROM_CATALOG,
    ) -> None:
        super().__init__(summary)
        self.finding = Finding(id, summary, observed, wanted, blocks=True, impact=impact)


class Deferred(Exception):
    """What is wanted cannot be worked out until an earlier change has been made."""
