"""The interface of a family, and what both families use."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.facts import is_in_place
from provisioner.components.packages.reviewed_versions import without_newer
from provisioner.components.repositories.settings import Repository
from provisioner.model.finding import Refusal
from provisioner.packaging import questions
from provisioner.packaging.catalog import Flavor, Origin
from provisioner.packaging.offers import Offer, Offers, parse_offers
from provisioner.packaging.questions import Answer, Transaction
from provisioner.packaging.recipes import Recipe
from provisioner.packaging.sources import Source, SourceEntry, source_uris
from provisioner.remote.redact import repository_urls

RepositoryName = Literal["distro", "cuda", "toolkit", "epel", "rocky_vault", "almalinux_vault"]


@dataclass(frozen=True)
class Target:
    """A kernel to put the module on, and the packages that make it the next to boot."""

    release: str
    install: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choice:
    """One driver that could be installed, and the kernel that it would be for."""

    recipe: Recipe
    version: str
    flavor: Flavor
    target: Target
    modules: tuple[str, ...]  # the packages that bring the module
    prebuilt: bool


class Family(ABC):
    """What apt's or dnf's conventions mean for one node: its repositories, kernels and modules."""

    def __init__(self, node: Node, facts: Facts) -> None:
        self.node = node
        self.facts = facts
        self.distribution = facts.distribution

    @abstractmethod
    def repositories(self) -> dict[RepositoryName, bool]:
        """The repositories that apply here, each with whether the inventory asks for it."""

    @abstractmethod
    def source(self, name: RepositoryName) -> Source:
        """Our file for a repository, proved to answer unless it is already in place."""

    @abstractmethod
    def base_repositories(self) -> tuple[RepositoryName, ...]:
        """The repositories that supply the kernel and everything's dependencies."""

    @abstractmethod
    def driver_repositories(self) -> dict[Origin, tuple[RepositoryName, ...]]:
        """Each origin of drivers, the preferred one first, with what it needs beyond the base."""

    @abstractmethod
    def kernel_pattern(self) -> str:
        """The names of the kernel's packages, and of its prebuilt modules."""

    @abstractmethod
    def newer_kernel(self, offers: Offers) -> Target | None:
        """The kernel to move to."""

    @property
    @abstractmethod
    def flavour(self) -> str:
        """The line of kernels that the node follows."""

    @abstractmethod
    def newer_kernels(self, offers: Offers) -> list[str]:
        """The releases of that line that an update could take, the newest first."""

    @abstractmethod
    def kernel_target(
        self, offers: Offers, sources: tuple[Source, ...], release: str
    ) -> Target | None:
        """What moves the node to exactly this kernel, even if a newer one has come out since."""

    @abstractmethod
    def kernel_is_not_followed(self, offers: Offers) -> str:
        """Why these offers may have a newer kernel than `newer_kernels` shows."""

    @abstractmethod
    def reboot_after(self, packages: Collection[str]) -> str:
        """The reboot that an update of these packages may lead to, in words. Empty if none."""

    @abstractmethod
    def published_headers(self, offers: Offers, release: str) -> tuple[str, ...]:
        """The packages with this exact kernel's headers, or nothing if any is not on offer."""

    @abstractmethod
    def build_tools(self, offers: Offers, release: str) -> tuple[str, ...]:
        """What to install along with the headers."""

    @abstractmethod
    def prebuilt(self, offers: Offers, prefix: str, version: str, release: str) -> tuple[str, ...]:
        """The packages with a prebuilt module of this driver for this kernel, if any."""

    @abstractmethod
    def for_driver(self, transaction: Transaction, choice: Choice, offers: Offers) -> Transaction:
        """The transaction, with what this family's package manager needs to know of the choice."""

    @abstractmethod
    def container_sources(self) -> set[str]:
        """The repositories, as offers name them, that the Operator's driver container reads too."""

    @abstractmethod
    def extra_modules(self, release: str) -> str:
        """The package with those of a kernel's own modules that a small image leaves out."""

    def kernel_followers(self) -> tuple[str, ...]:
        """Globs for the packages beyond `kernel_pattern` that have the kernel's version."""
        return ()

    def known_to_need_reboot(self, packages: Collection[str]) -> list[str]:
        """Those of the packages whose update needs a reboot, and does not say so itself."""
        return []

    def with_origins(self, offers: Offers) -> Offers:
        """The offers, with whatever more this family knows of their origins."""
        return offers

    def repositories_to_enable(self) -> tuple[str, ...]:
        """The node's disabled repositories that the inventory's driver comes from."""
        return ()

    def with_repositories(
        self, transaction: Transaction, sources: tuple[Source, ...]
    ) -> Transaction:
        """The transaction, told which of the node's repositories to use."""
        return transaction

    def targets(self, offers: Offers) -> list[Target]:
        """The next kernel; then, if a move is permitted and possible, a newer one."""
        targets = [Target(self.facts.boot.next)]
        may_move = self.node.kernel.upgrade != "never" and self.facts.boot.takes_newest
        if may_move and (newer := self.newer_kernel(offers)):
            targets.append(newer)
        return targets

    def empty_source(self, name: RepositoryName) -> Source:
        """Says that the node needs no file of ours for this repository."""
        return Source(name, "", self.distribution.manager)

    def source_with_key(self, name: RepositoryName, default_url: str = "") -> Source:
        """A source with no text yet, and with the inventory's key or else the one at the URL."""
        key = self.settings(name).key
        if key and key.content:
            return Source(name, "", self.distribution.manager, key_data=key.content)
        return Source(
            name, "", self.distribution.manager, key_url=key.location if key else default_url
        )

    def settings(self, name: RepositoryName) -> Repository:
        settings: Repository = getattr(self.node.repositories, name)
        return settings

    def other_entries(self, name: RepositoryName) -> list[SourceEntry]:
        """The node's enabled sources, apart from our own file for this repository."""
        own_file = self.empty_source(name).path
        return [e for e in self.facts.packages.sources if e.file != own_file and e.enabled]

    def is_already_listed(self, name: RepositoryName, uris: list[str], url: str, tail: str) -> bool:
        """Unless the inventory names a URL, a mirror that someone set up by hand will do."""
        by_hand = not self.settings(name).url and any(uri.endswith(tail) for uri in uris)
        return by_hand or any(same_uri(uri, url + tail) for uri in uris)

    def verified(self, source: Source) -> Source:
        """The same source. One that is not in place yet must answer, or it is refused."""
        if not is_in_place(source, self.facts.packages):
            self.which_answer([source])
        return source

    def which_answer(self, sources: list[Source]) -> list[bool]:
        """Which of the sources answer. The first one must."""
        causes = [questions.failure(a) for a in self.facts.ask(*map(questions.reach, sources))]
        if causes[0]:
            name = sources[0].name
            where = ", ".join(source_uris(sources[0]))
            summary = f"the {name} repository at {where} cannot be used; see repositories.{name}"
            raise Refusal("repositories.unreachable", f"{summary}\n{causes[0]}", causes[0], where)
        return [not cause for cause in causes]

    def offers(
        self, sources: tuple[Source, ...], pattern: str, globs: tuple[str, ...] = ()
    ) -> tuple[Offers, str]:
        """The packages that the node could get, and the package manager's complaints."""
        answer = self._listing(sources, pattern, globs)
        return self._offers_in(answer, with_hidden=False), answer["trouble"]

    def offers_with_hidden(
        self, sources: tuple[Source, ...], pattern: str, globs: tuple[str, ...] = ()
    ) -> Offers:
        """What the node could get if its own configuration excluded nothing."""
        answer = self._listing(sources, pattern, globs)
        return self._offers_in(answer, with_hidden=True)

    def _offers_in(self, answer: Answer, with_hidden: bool) -> Offers:
        offers = without_newer(parse_offers(answer, with_hidden), self.node, self.facts)
        return self.with_origins(offers)

    def outranked(
        self, sources: tuple[Source, ...], pattern: str, globs: tuple[str, ...]
    ) -> set[tuple[str, str]]:
        """The names and versions that the package manager's own upgrade would pass over."""
        rows = self._listing(sources, pattern, globs).get("outranked", ())
        return {(name, version) for name, version in rows}

    def _listing(self, sources: tuple[Source, ...], pattern: str, globs: tuple[str, ...]) -> Answer:
        [answer] = self.facts.ask(
            questions.offers(sources, pattern, globs, self.repositories_to_enable())
        )
        if cause := questions.failure(answer):
            raise Refusal("repositories.unreachable", f"packages cannot be listed: {cause}", cause)
        return answer


def same_uri(first: str, second: str) -> bool:
    return _comparable(first) == _comparable(second)


@lru_cache(256)
def _comparable(uri: str) -> str:
    """As the probe reports it, and with one of the two spellings of a local folder."""
    return repository_urls(uri).replace("file:///", "file:/")


def newest(offers: Offers, name: str) -> Offer | None:
    return next(iter(offers.get(name, [])), None)
