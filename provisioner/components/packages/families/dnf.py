"""RHEL and Rocky."""

import re
from dataclasses import replace

from provisioner.components.packages import facts as packages
from provisioner.components.packages.families.base import Choice, Family, Name, Target
from provisioner.model.finding import Refusal
from provisioner.packaging.catalog import Origin, is_dkms
from provisioner.packaging.distributions import CUDA_URL, EPEL_URL, MACHINES, TOOLKIT_URL
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source, SourceEntry, source_entries
from provisioner.packaging.versions import (
    branch,
    kernel_order,
    numbers,
    satisfies,
    upstream,
    without_machine,
)

RED_HAT_FILE = "/etc/yum.repos.d/redhat.repo"
# Rocky's own repositories, which always carry the current minor release.
_ROLLING = ("baseos", "appstream", "crb", "powertools", "extras", "plus")
_OLDEST_DKMS = (3, 1, 8)  # that NVIDIA's current packages accept
_BUILDER = re.compile(
    r"crb|powertools|codeready-builder-for-rhel-\d+-(\w+)(?<!source)(?<!debug)-rpms"
)
_RED_HAT_DRIVER = re.compile(r"rhel-\d+-(for-\w+-)?(extensions|supplementary)(-rhui)?-rpms")
# Repositories whose ids tell that they are no mirror of NVIDIA's.
_WELL_KNOWN = re.compile(rf"(rhel-\d+|codeready|rhui|epel|provisioner)(-.*)?|{'|'.join(_ROLLING)}")
_LANDMARKS = {"cuda": "nvidia-driver-cuda", "toolkit": "nvidia-container-toolkit"}


def _section(id: str, url: str, key: str, signed: str = "gpgcheck=1") -> str:
    url = re.sub("^file:/(?!/)", "file:///", url)
    # skip_if_unavailable, so that dnf keeps working on the day that this repository goes.
    return (
        f"[provisioner-{id}]\nname={id}, added by provisioner\nbaseurl={url}\n{signed}\n"
        f"gpgkey=file://{key}\nskip_if_unavailable=1\n"
    )


def _is_vault(entry: SourceEntry) -> bool:
    return "vault" in entry.suite or "/vault/" in entry.uri


def _same_minor(first: str, second: str) -> bool:
    """A minor release keeps the kernel's build number: 570 in 5.14.0-570.17.1.el9_6."""
    return numbers(first)[:4] == numbers(second)[:4]


class Dnf(Family):
    def repositories(self) -> dict[Name, bool]:
        node, given = self.node, self.node.repositories
        wanted: dict[Name, bool] = {
            "cuda": bool(given.cuda.url) and node.driver.owner == "host",
            "toolkit": bool(given.toolkit.url) and node.toolkit.owner == "host",
            "epel": False,
        }
        if self.distribution.vault_url:
            wanted["rocky_vault"] = node.rocky.vault is True
        return wanted

    def source(self, name: Name) -> Source:
        if name == "rocky_vault":
            return self._vault()
        major, machine = self.distribution.version, self.facts.host.machine
        cuda = f"/{self.distribution.cuda_folder}/{MACHINES[machine].cuda}"
        default, tails, key = {
            "cuda": (CUDA_URL, [cuda], f"{cuda}/{self.distribution.cuda_key}"),
            "toolkit": (TOOLKIT_URL, [f"/stable/rpm/{machine}"], "/gpgkey"),
            "epel": (EPEL_URL, self._epel_folders(), f"/RPM-GPG-KEY-EPEL-{major}"),
        }[name]
        url, theirs = self.settings(name).url or default, self.theirs(name)
        uris = [entry.uri.replace("$basearch", machine) for entry in theirs]
        by_hand = any(self.has_own(name, uris, url, tail) for tail in tails)
        if by_hand or any(e.suite == name == "epel" for e in theirs) or self._is_mirrored(name):
            return self.blank(name)
        source = self.keyed(name, url + key)
        # NVIDIA signs the toolkit's index, and not its packages.
        signed = "gpgcheck=0\nrepo_gpgcheck=1" if name == "toolkit" else "gpgcheck=1"
        return self._first_that_answers(
            [replace(source, text=_section(name, url + t, source.key_path, signed)) for t in tails]
        )

    def _epel_folders(self) -> list[str]:
        """The right one. A site's own mirror may have only CentOS Stream's, which then will do."""
        folders = [self.distribution.epel_folder] if self.facts.packages.has_relations else []
        if self.settings("epel").url or not folders:
            folders.append(self.distribution.version)
        return [
            f"/{folder}/Everything/{self.facts.host.machine}" for folder in dict.fromkeys(folders)
        ]

    def _first_that_answers(self, sources: list[Source]) -> Source:
        in_place = [s for s in sources if packages.is_in_place(s, self.facts.packages)]
        first, *others = in_place or sources
        try:
            return self.proved(first)
        except Refusal:
            if not others:
                raise
            return self._first_that_answers(others)

    def _is_mirrored(self, name: Name) -> bool:
        """Whether a repository of the site's own has these packages, under whatever id and URL."""
        state = self.facts.packages
        is_decided = self.settings(name).url or self.blank(name).path in state.files
        unknown = {e.suite for e in self.theirs(name) if not _WELL_KNOWN.fullmatch(e.suite)}
        if is_decided or not (name in _LANDMARKS and unknown and state.has_relations):
            return False
        offers = self.offers_with_hidden((), "|".join(_LANDMARKS.values()))
        return any(offer.repository in unknown for offer in offers.get(_LANDMARKS[name], []))

    def _vault(self) -> Source:
        name: Name = "rocky_vault"
        minor = self.facts.host.os.removeprefix(f"{self.distribution.id}-")
        by_hand = any(_is_vault(entry) and f"/{minor}/" in entry.uri for entry in self.theirs(name))
        if by_hand or not self._needs_vault(minor):
            return self.blank(name)
        source = self.keyed(name)
        url = self.settings(name).url or self.distribution.vault_url
        key = source.key_path if self.settings(name).key else self.distribution.keyring
        sections = [
            _section(f"vault-{part.lower()}", f"{url}/{minor}/{part}/$basearch/os", key)
            for part in self.distribution.components
        ]
        return self.proved(replace(source, text="\n".join(sections)))

    def _needs_vault(self, minor: str) -> bool:
        if self.node.rocky.vault != "auto":
            return self.node.rocky.vault
        ours = self.blank("rocky_vault")
        if f"/{minor}/" in self.facts.packages.files.get(ours.path, ""):
            return True
        # The vault of an earlier release is left out of the question.
        stale = (ours,) if ours.path in self.facts.packages.files else ()
        _, trouble = self.offers(stale, self.kernel_pattern())
        offers = self.offers_with_hidden(stale, self.kernel_pattern())
        # With no kernel on offer at all, the repositories are down, and have not moved on.
        return not self._kernels(offers, same_minor=True) and not (trouble and not offers)

    def base_repositories(self) -> tuple[Name, ...]:
        return ("rocky_vault",) if self.distribution.vault_url else ()

    def driver_repositories(self) -> dict[Origin, tuple[Name, ...]]:
        has_dkms = numbers(upstream(self.facts.packages.installed.get("dkms", ""))) >= _OLDEST_DKMS
        needs_epel = not has_dkms and self.node.driver.modules != "prebuilt"
        nvidia: tuple[Name, ...] = ("cuda", "epel") if needs_epel else ("cuda",)
        if self._may_use_red_hats_driver():
            return {"distro": (), "nvidia": nvidia}
        return {"nvidia": nvidia}

    def _may_use_red_hats_driver(self) -> bool:
        """If the inventory asks for it, or the node has its repositories on and no DKMS driver."""
        packages, driver = self.facts.packages, self.node.driver
        if driver.source == "distro" or not (
            self.distribution.has_own_driver and packages.has_relations
        ):
            return self.distribution.has_own_driver and driver.source == "distro"
        is_on = any(e.enabled and _RED_HAT_DRIVER.fullmatch(e.suite) for e in packages.sources)
        return is_on and driver.modules != "dkms" and not any(map(is_dkms, packages.installed))

    def turned_on(self) -> tuple[str, ...]:
        if self.node.driver.source != "distro" or self.node.driver.owner != "host":
            return ()
        off = [entry.suite for entry in self.facts.packages.sources if not entry.enabled]
        return tuple(sorted(filter(_RED_HAT_DRIVER.fullmatch, off)))

    def with_origins(self, offers: Offers) -> Offers:
        """A repository that has the driver is NVIDIA's, whatever its id, unless it is Red Hat's."""
        if not self.facts.packages.has_relations:
            return offers
        having = {offer.repository for offer in offers.get(_LANDMARKS["cuda"], [])}
        mirrors = {name for name in having if not _RED_HAT_DRIVER.fullmatch(name)}
        return {
            name: [replace(o, origin="nvidia") if o.repository in mirrors else o for o in found]
            for name, found in offers.items()
        }

    def extra_modules(self, release: str) -> str:
        return f"{self._kernel}-modules-{release.removesuffix('+64k')}"

    def _age(self, release: str) -> tuple[tuple[int, ...], ...]:
        order = kernel_order(release)
        return order if self.facts.packages.has_relations else order[:1]

    @property
    def _kernel(self) -> str:
        return "kernel-64k" if self.facts.boot.next.endswith("+64k") else "kernel"

    def kernel_pattern(self) -> str:
        return rf"{self._kernel}-(devel-\d.*|devel-matched)|kernel-headers|gcc-c\+\+"

    def _kernels(self, offers: Offers, same_minor: bool) -> list[str]:
        """The releases whose headers are on offer, oldest first."""
        prefix, now = f"{self._kernel}-devel-", self.facts.boot.next
        suffix = "+64k" if now.endswith("+64k") else ""
        found = [n.removeprefix(prefix) + suffix for n in offers if re.match(rf"{prefix}\d", n)]
        return sorted((r for r in found if not same_minor or _same_minor(r, now)), key=self._age)

    def newer_kernel(self, offers: Offers) -> Target | None:
        is_full = self.node.kernel.upgrade == "full"
        may_change_minor = is_full and self.distribution.full_upgrade_changes_minor_release
        now = self.facts.boot.next
        for release in self._kernels(offers, same_minor=not may_change_minor)[-1:]:
            if self._age(release) > self._age(now):
                old, new = (r.removesuffix("+64k") for r in (now, release))
                parts = [
                    n for n in self.facts.packages.installed if n.endswith(old) and "devel" not in n
                ]
                return Target(release, tuple(sorted(n.replace(old, new) for n in parts)))
        return None

    def published_headers(self, offers: Offers, release: str) -> tuple[str, ...]:
        devel = f"{self._kernel}-devel-{release.removesuffix('+64k')}"
        version = release.rsplit(".", 1)[0]
        has_headers = any(offer.version == version for offer in offers.get("kernel-headers", []))
        return (devel, f"kernel-headers={version}") if offers.get(devel) and has_headers else ()

    def build_tools(self, offers: Offers, release: str) -> tuple[str, ...]:
        # The open modules need it, and their package doesn't say so.
        return ("gcc-c++",)

    def prebuilt(self, offers: Offers, prefix: str, version: str, release: str) -> tuple[str, ...]:
        name = f"{prefix}{version}-{release.split('.el')[0]}"
        versions = [offer.version for offer in offers.get(name, [])]
        versions += filter(None, [self.facts.packages.installed.get(name)])
        if self.facts.packages.has_relations:
            versions = [each for each in versions if _is_built_for(each, release)]
        return (name,) if versions else ()

    def for_driver(self, request: Transaction, choice: Choice, offers: Offers) -> Transaction:
        kind = "-open" if choice.flavor == "open" else "" if choice.prebuilt else "-dkms"
        stream = f"{branch(choice.version)}{kind}" if self.distribution.has_streams else ""
        # EPEL's dkms asks for this one, and its newest version would bring a newer kernel.
        matched = {f"{self._kernel}-devel-matched": choice.target.release.rsplit(".", 1)[0]}
        library = offers.get(choice.recipe.libraries, [])
        unfiltered = {
            o.repository for o in library if satisfies(upstream(o.version), choice.version)
        }
        prefer = {**request.prefer, **matched}
        return replace(request, prefer=prefer, stream=stream, unfiltered=tuple(sorted(unfiltered)))

    def _entries(self, sources: tuple[Source, ...]) -> list[SourceEntry]:
        paths = {source.path for source in sources}
        added = [e for source in sources for e in source_entries(source.path, source.text)]
        return [
            *(entry for entry in self.facts.packages.sources if entry.file not in paths),
            *added,
        ]

    def scoped(self, request: Transaction, sources: tuple[Source, ...]) -> Transaction:
        entries = self._entries(sources)
        if any(entry.enabled and _is_vault(entry) for entry in entries):
            # Or a compiler's dependencies would take the system to the current minor release.
            rolling = {
                e.suite for e in entries if e.enabled and e.suite in _ROLLING and not _is_vault(e)
            }
            return replace(request, disable=tuple(sorted(rolling)))
        builders = [e.suite for e in entries if not e.enabled and _BUILDER.fullmatch(e.suite)]
        builds = any(item.endswith("-dkms") for item in request.install)
        enable = [*builders, *self.turned_on()] if builds else self.turned_on()
        return replace(request, enable=tuple(sorted(enable)))

    def container_sources(self) -> set[str]:
        entries = self.facts.packages.sources
        if self.distribution.has_subscription:
            return {entry.suite for entry in entries if entry.file == RED_HAT_FILE}
        ours = {f"provisioner-vault-{part.lower()}" for part in self.distribution.components}
        return {*_ROLLING, *ours, *(entry.suite for entry in entries if _is_vault(entry))}


def _is_built_for(package_version: str, kernel: str) -> bool:
    """A module's name has its kernel up to `.el`, and its own release has the rest.

    Rocky's respin `.el8_6.0.1` is another kernel than `.el8_6`.
    """
    own, kernels = (text.partition(".el")[2] for text in (package_version, without_machine(kernel)))
    return own == kernels or ("." not in kernels and "." not in own)
