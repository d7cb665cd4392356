"""The interface of a family, and what both families use."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import facts as packages
from provisioner.components.repositories.settings import Repository
from provisioner.model.finding import Refusal
from provisioner.packaging import questions
from provisioner.packaging.catalog import Flavor, Origin
from provisioner.packaging.offers import Offer, Offers, parse_offers
from provisioner.packaging.questions import Answer, Transaction
from provisioner.packaging.recipes import Recipe
from provisioner.packaging.sources import Source, SourceEntry, source_uris
from provisioner.remote.redact import repository_urls

Name = Literal["distro", "cuda", "toolkit", "epel", "rocky_vault"]


@dataclass(frozen=True)
class Target:
    """A kernel to put the module on, and the packages that make it the next to boot."""

    release: str
    install: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    version: str
    flavor: Flavor
    target: Target
    modules: tuple[str, ...]  # the packages that bring the module
    prebuilt: bool


class Family(ABC):
    def __init__(self, node: Node, facts: Facts) -> None:
        self.node, self.facts, self.distribution = node, facts, facts.distribution

    @abstractmethod
    def repositories(self) -> dict[Name, bool]:
        """Those that exist here, and whether the inventory asks for each outright."""

    @abstractmethod
    def source(self, name: Name) -> Source:
        """Our file for a repository, proved to answer unless it is already in place."""

    @abstractmethod
    def base_repositories(self) -> tuple[Name, ...]:
        """Those that supply the kernel and everything's dependencies."""

    @abstractmethod
    def driver_repositories(self) -> dict[Origin, tuple[Name, ...]]:
        """Each origin of drivers, the preferred one first, with what it needs beyond the base."""

    @abstractmethod
    def kernel_pattern(self) -> str:
        """The names of the kernel's packages, and of its prebuilt modules."""

    @abstractmethod
    def newer_kernel(self, offers: Offers) -> Target | None:
        """The kernel to move to."""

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
    def for_driver(self, request: Transaction, choice: Choice, offers: Offers) -> Transaction:
        """The request, with what this family's package manager needs to know of the choice."""

    @abstractmethod
    def container_sources(self) -> set[str]:
        """The repositories, as offers name them, that the Operator's driver container reads too."""

    @abstractmethod
    def extra_modules(self, release: str) -> str:
        """The package with those of a kernel's own modules that a small image leaves out."""

    def with_origins(self, offers: Offers) -> Offers:
        """The offers, with whatever more this family knows of their origins."""
        return offers

    def turned_on(self) -> tuple[str, ...]:
        """The node's disabled repositories that the inventory's driver comes from."""
        return ()

    def scoped(self, request: Transaction, sources: tuple[Source, ...]) -> Transaction:
        """The request, told which of the node's repositories to use."""
        return request

    def targets(self, offers: Offers) -> list[Target]:
        """The next kernel; then, if a move is permitted and possible, a newer one."""
        may_move = self.node.kernel.upgrade != "never" and self.facts.boot.takes_newest
        newer = self.newer_kernel(offers) if may_move else None
        return [Target(self.facts.boot.next), *([newer] if newer else [])]

    def blank(self, name: Name) -> Source:
        return Source(name, "", self.distribution.manager)

    def keyed(self, name: Name, default_url: str = "") -> Source:
        key = self.settings(name).key
        if key and key.content:
            return Source(name, "", self.distribution.manager, key_data=key.content)
        return Source(
            name, "", self.distribution.manager, key_url=key.location if key else default_url
        )

    def settings(self, name: Name) -> Repository:
        settings: Repository = getattr(self.node.repositories, name)
        return settings

    def theirs(self, name: Name) -> list[SourceEntry]:
        """The node's enabled sources, apart from our own file for this repository."""
        ours = self.blank(name).path
        return [e for e in self.facts.packages.sources if e.file != ours and e.enabled]

    def has_own(self, name: Name, uris: list[str], url: str, tail: str) -> bool:
        """Unless the inventory names a URL, a mirror that someone set up by hand will do."""
        by_hand = not self.settings(name).url and any(uri.endswith(tail) for uri in uris)
        return by_hand or any(same(uri, url + tail) for uri in uris)

    def proved(self, source: Source) -> Source:
        if not packages.is_in_place(source, self.facts.packages):
            self.prove([source])
        return source

    def prove(self, sources: list[Source]) -> list[bool]:
        """Which of the sources answer. The first one must."""
        causes = [questions.failure(a) for a in self.facts.ask(*map(questions.reach, sources))]
        if causes[0]:
            name, where = sources[0].name, ", ".join(source_uris(sources[0]))
            summary = f"the {name} repository at {where} cannot be used; see repositories.{name}"
            raise Refusal("repositories.unreachable", f"{summary}\n{causes[0]}", causes[0], where)
        return [not cause for cause in causes]

    def offers(
        self, sources: tuple[Source, ...], pattern: str, globs: tuple[str, ...] = ()
    ) -> tuple[Offers, str]:
        """The packages that the node could get, and the package manager's complaints."""
        answer = self._listing(sources, pattern, globs)
        return self.with_origins(parse_offers(answer)), answer["trouble"]

    def offers_with_hidden(
        self, sources: tuple[Source, ...], pattern: str, globs: tuple[str, ...] = ()
    ) -> Offers:
        """What the node could get if its own configuration excluded nothing."""
        answer = self._listing(sources, pattern, globs)
        return self.with_origins(parse_offers(answer, with_hidden=True))

    def _listing(self, sources: tuple[Source, ...], pattern: str, globs: tuple[str, ...]) -> Answer:
        [answer] = self.facts.ask(questions.offers(sources, pattern, globs, self.turned_on()))
        if cause := questions.failure(answer):
            raise Refusal("repositories.unreachable", f"packages cannot be listed: {cause}", cause)
        return answer


def same(first: str, second: str) -> bool:
    return len({repository_urls(uri).replace("file:///", "file:/") for uri in (first, second)}) == 1


def newest(offers: Offers, name: str) -> Offer | None:
    return next(iter(offers.get(name, [])), None)
