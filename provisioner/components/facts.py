"""What is known about one node. Each component that reads anything has one line in `Facts`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import TypeVar

from provisioner.components import first_release
from provisioner.components.automatic_updates.facts import GuardFacts, parse_guard
from provisioner.components.boot.facts import BootFacts, parse_boot
from provisioner.components.dcgm.facts import DcgmFacts, parse_dcgm
from provisioner.components.diagnostics.facts import DiagnosticsFacts, parse_diagnostics
from provisioner.components.driver.facts import DriverFacts, parse_driver
from provisioner.components.driver_extras.facts import ExtrasFacts, parse_driver_extras
from provisioner.components.driver_options.facts import OptionFacts, parse_driver_options
from provisioner.components.fabric_manager.facts import FabricManagerFacts, parse_fabric_manager
from provisioner.components.gpus.facts import GpuFacts, parse_gpus
from provisioner.components.grace.facts import GraceFacts, parse_grace
from provisioner.components.health.facts import HealthFacts, parse_health
from provisioner.components.host.facts import HostFacts, parse_host
from provisioner.components.imex.facts import ImexFacts, parse_imex
from provisioner.components.kernel.facts import KernelFacts, parse_kernel
from provisioner.components.kubernetes.facts import Membership
from provisioner.components.mig.facts import MigFacts, parse_mig
from provisioner.components.packages.facts import PackageFacts, parse_packages
from provisioner.components.passthrough.facts import PassthroughFacts, parse_passthrough
from provisioner.components.peer_memory.facts import PeerMemoryFacts, parse_peer_memory
from provisioner.components.release.facts import parse_release
from provisioner.components.runtime.facts import RuntimeFacts, parse_runtime
from provisioner.components.secure_boot.facts import SecureBootFacts, parse_secure_boot
from provisioner.components.site.facts import SiteFacts, parse_site
from provisioner.components.slurm.facts import SlurmFacts, parse_slurm
from provisioner.components.subscription.facts import SubscriptionFacts, parse_subscription
from provisioner.components.toolkit.facts import ToolkitFacts, parse_toolkit
from provisioner.components.tuning.facts import TuningFacts, parse_tuning
from provisioner.components.updates.facts import UpdateFacts, parse_updates
from provisioner.model.reply import FactsError, Raw
from provisioner.packaging.distributions import Distribution, find
from provisioner.packaging.questions import Answer, Question, Unanswered, failure

_Parsed = TypeVar("_Parsed")


def parsed_by(parser: Callable[[Raw], _Parsed]) -> _Parsed:
    """A field of `Facts` that `parse` fills by handing the probe's whole reply to `parser`."""
    declared: _Parsed = field(metadata={"parser": parser})
    return declared


@dataclass(frozen=True)
class Facts:
    host: HostFacts = parsed_by(parse_host)
    is_released: bool = parsed_by(parse_release)
    gpus: GpuFacts = parsed_by(parse_gpus)
    health: HealthFacts | None = parsed_by(parse_health)
    diagnostics: DiagnosticsFacts | None = parsed_by(parse_diagnostics)
    subscription: SubscriptionFacts | None = parsed_by(parse_subscription)
    boot: BootFacts = parsed_by(parse_boot)
    kernel: KernelFacts = parsed_by(parse_kernel)
    secure_boot: SecureBootFacts = parsed_by(parse_secure_boot)
    packages: PackageFacts = parsed_by(parse_packages)
    update_guard: GuardFacts = parsed_by(parse_guard)
    updates: UpdateFacts = parsed_by(parse_updates)
    driver: DriverFacts = parsed_by(parse_driver)
    driver_options: OptionFacts | None = parsed_by(parse_driver_options)
    driver_extras: ExtrasFacts | None = parsed_by(parse_driver_extras)
    peer_memory: PeerMemoryFacts | None = parsed_by(parse_peer_memory)
    fabric_manager: FabricManagerFacts = parsed_by(parse_fabric_manager)
    imex: ImexFacts | None = parsed_by(parse_imex)
    grace: GraceFacts | None = parsed_by(parse_grace)
    dcgm: DcgmFacts | None = parsed_by(parse_dcgm)
    mig: MigFacts | None = parsed_by(parse_mig)
    tuning: TuningFacts | None = parsed_by(parse_tuning)
    passthrough: PassthroughFacts = parsed_by(parse_passthrough)
    toolkit: ToolkitFacts = parsed_by(parse_toolkit)
    runtime: RuntimeFacts = parsed_by(parse_runtime)
    slurm: SlurmFacts | None = parsed_by(parse_slurm)
    site: SiteFacts = parsed_by(parse_site)

    # These two do not come from the probe, and are added only when a decision needs them.
    cluster: Membership | None = None
    answers: Mapping[str, Answer] = field(default_factory=dict)

    @property
    def distribution(self) -> Distribution:
        distribution = find(self.host.os)
        if not distribution:
            raise LookupError(f"{self.host.os} is not supported")
        return distribution

    @property
    def has_kubelet(self) -> bool:
        bundled = self.runtime.running.keys() & {"k0s", "k3s", "rke2"}
        return self.runtime.kubelet_endpoint is not None or bool(bundled)

    @property
    def may_be_serving(self) -> bool:
        """False for a node that cannot have pods or GPU jobs, whatever its cluster would say."""
        return self.has_kubelet or bool(self.gpus.answering or self.gpus.users)

    def ask(self, *questions: Question) -> list[Answer]:
        """The answers. If one is not known yet, the loop asks the node and assesses again."""
        unknown = [question for question in questions if question.key not in self.answers]
        if unknown:
            raise Unanswered(unknown)
        return [self.answers[question.key] for question in questions]


_PARSERS = {each.name: each.metadata["parser"] for each in fields(Facts) if each.metadata}


def parse(raw: Raw) -> Facts:
    """The facts in the probe's reply. One section that failed fails them all."""
    try:
        failed = [f"{name}: {failure(part)}" for name, part in raw.items() if failure(part)]
        if failed:
            raise FactsError("; ".join(failed))
        if first_release.is_from_first_release(raw):
            raw = first_release.upgraded(raw)
        return Facts(**{name: parser(raw) for name, parser in _PARSERS.items()})
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FactsError(f"the probe's reply is not understood: {error!r}") from error
