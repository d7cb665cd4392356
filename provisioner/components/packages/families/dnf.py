"""RHEL, the systems that rebuild it, and Amazon Linux."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from provisioner.components.packages.facts import is_in_place
from provisioner.components.packages.families.base import (
    Choice,
    Family,
    RepositoryName,
    Target,
    newest,
)
from provisioner.components.packages.families.dnf_kernels import Kernels
from provisioner.components.repositories import vault
from provisioner.model.finding import Refusal
from provisioner.packaging.catalog import Origin, is_dkms
from provisioner.packaging.distributions import CUDA_URL, EPEL_URL, MACHINES, TOOLKIT_URL
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source, SourceEntry, source_entries
from provisioner.packaging.versions import (
    branch,
    numbers,
    satisfies,
    upstream,
    without_machine,
)

RED_HAT_FILE = "/etc/yum.repos.d/redhat.repo"
# Rocky's and AlmaLinux's own repositories, which always carry the current minor release.
_ROLLING = ("baseos", "appstream", "crb", "powertools", "extras", "plus")
_OLDEST_DKMS = (3, 1, 8)  # that NVIDIA's current packages accept
_OLDEST_DKMS_FOR_TOOLSET = (3, 3)  # that has the setting `build_environment`
_CODEREADY_BUILDER = re.compile(
    r"crb|powertools|codeready-builder-for-rhel-\d+-(\w+)(?<!source)(?<!debug)-rpms"
    r"|ol\d+_codeready_builder"
)
_EPEL = re.compile(r"epel|ol\d+(_u\d+)?_developer_EPEL")
_RED_HAT_DRIVER = re.compile(r"rhel-\d+-(for-\w+-)?(extensions|supplementary)(-rhui)?-rpms")
# Repositories whose ids tell that they are no mirror of NVIDIA's.
_WELL_KNOWN = re.compile(
    rf"(rhel-\d+|codeready|rhui|epel|provisioner)(-.*)?|{'|'.join(_ROLLING)}"
    r"|ol\d+_(baseos_latest|appstream|addons|UEKR\d+|developer_EPEL)|amazonlinux|kernel-livepatch"
)
# A repository that has one of these is a mirror of that repository of NVIDIA's.
_TYPICAL_PACKAGES = {"cuda": "nvidia-driver-cuda", "toolkit": "nvidia-container-toolkit"}
# Those for which `dnf needs-restarting -r` asks for a reboot, apart from the kernel.
_NEED_REBOOT = (
    "glibc",
    "linux-firmware",
    "systemd",
    "dbus",
    "dbus-broker",
    "dbus-daemon",
    "microcode_ctl",
)


def _section(id: str, url: str, key: str, signed: str = "gpgcheck=1") -> str:
    url = re.sub("^file:/(?!/)", "file:///", url)
    # skip_if_unavailable, so that dnf keeps working on the day that this repository goes.
    return (
        f"[provisioner-{id}]\nname={id}, added by provisioner\nbaseurl={url}\n{signed}\n"
        f"gpgkey=file://{key}\nskip_if_unavailable=1\n"
    )


def _is_vault(entry: SourceEntry) -> bool:
    return "vault" in entry.suite or "/vault/" in entry.uri or "//vault." in entry.uri


class Dnf(Family):
    @cached_property
    def _kernels(self) -> Kernels:
        return Kernels(self.facts)

    def repositories(self) -> dict[RepositoryName, bool]:
        node, given = self.node, self.node.repositories
        wanted: dict[RepositoryName, bool] = {
            "cuda": bool(given.cuda.url) and node.driver.owner == "host",
            "toolkit": bool(given.toolkit.url) and node.toolkit.owner == "host",
        }
        if self.distribution.epel_folder:
            wanted["epel"] = False
        if self.distribution.vault_url:
            wanted[self.distribution.vault_name] = vault.setting(node, self.distribution) is True
        return wanted

    def source(self, name: RepositoryName) -> Source:
        if name == self.distribution.vault_name:
            return self._vault()
        machine = self.facts.host.machine
        # `tails` are the folders below the URL in which the repository may be, the best first.
        if name == "cuda":
            url = self.settings(name).url or CUDA_URL
            tails = [f"/{self.distribution.cuda_folder}/{MACHINES[machine].cuda}"]
            key = f"{tails[0]}/{self.distribution.cuda_key}"
        elif name == "toolkit":
            url = self.settings(name).url or TOOLKIT_URL
            tails = [f"/stable/rpm/{machine}"]
            key = "/gpgkey"
        else:
            url = self.settings(name).url or EPEL_URL
            tails = self._epel_folders()
            key = f"/RPM-GPG-KEY-EPEL-{self.distribution.version}"
        others = self.other_entries(name)
        uris = [entry.uri.replace("$basearch", machine) for entry in others]
        by_hand = any(self.is_already_listed(name, uris, url, tail) for tail in tails)
        has_epel_release = name == "epel" and any(_EPEL.fullmatch(e.suite) for e in others)
        if by_hand or has_epel_release or self._is_mirrored(name):
            return self.empty_source(name)
        source = self.source_with_key(name, url + key)
        # NVIDIA signs the toolkit's index, and not its packages.
        signed = "gpgcheck=0\nrepo_gpgcheck=1" if name == "toolkit" else "gpgcheck=1"
        return self._first_that_answers(
            [replace(source, text=_section(name, url + t, source.key_path, signed)) for t in tails]
        )

    def _epel_folders(self) -> list[str]:
        """A site's own mirror may have only CentOS Stream's folder, which then will do."""
        proper, of_stream = self.distribution.epel_folder, self.distribution.version
        if self.facts.packages.from_first_release:
            folders = [of_stream]
        elif self.settings("epel").url and proper != of_stream:
            folders = [proper, of_stream]
        else:
            folders = [proper]
        return [f"/{folder}/Everything/{self.facts.host.machine}" for folder in folders]

    def _first_that_answers(self, sources: list[Source]) -> Source:
        in_place = [s for s in sources if is_in_place(s, self.facts.packages)]
        first, *others = in_place or sources
        try:
            return self.verified(first)
        except Refusal:
            if not others:
                raise
            return self._first_that_answers(others)

    def _is_mirrored(self, name: RepositoryName) -> bool:
        """Whether a repository of the site's own has these packages, under whatever id and URL."""
        state = self.facts.packages
        is_decided = self.settings(name).url or self.empty_source(name).path in state.files
        unknown = {e.suite for e in self.other_entries(name) if not _WELL_KNOWN.fullmatch(e.suite)}
        if is_decided or name not in _TYPICAL_PACKAGES or not unknown or state.from_first_release:
            return False
        offers = self.offers_with_hidden((), "|".join(_TYPICAL_PACKAGES.values()))
        return any(offer.repository in unknown for offer in offers.get(_TYPICAL_PACKAGES[name], []))

    def _vault(self) -> Source:
        name = self.distribution.vault_name
        minor = self.facts.host.os.removeprefix(f"{self.distribution.id}-")
        by_hand = any(
            _is_vault(entry) and f"/{minor}/" in entry.uri for entry in self.other_entries(name)
        )
        if by_hand or not self._needs_vault(minor):
            return self.empty_source(name)
        source = self.source_with_key(name)
        url = self.settings(name).url or self.distribution.vault_url
        key = source.key_path if self.settings(name).key else self.distribution.keyring
        sections = [
            _section(f"vault-{part.lower()}", f"{url}/{minor}/{part}/$basearch/os", key)
            for part in self.distribution.components
        ]
        return self.verified(replace(source, text="\n".join(sections)))

    def _needs_vault(self, minor: str) -> bool:
        stated = vault.setting(self.node, self.distribution)
        if stated != "auto":
            return stated
        own = self.empty_source(self.distribution.vault_name)
        if f"/{minor}/" in self.facts.packages.files.get(own.path, ""):
            return True
        # The vault of an earlier release is left out of the question.
        stale = (own,) if own.path in self.facts.packages.files else ()
        _, trouble = self.offers(stale, self.kernel_pattern())
        offers = self.offers_with_hidden(stale, self.kernel_pattern())
        if trouble and not offers:
            return False  # the repositories are down, which does not show that they have moved on
        return not self._kernels.with_headers(offers, same_minor=True)

    def base_repositories(self) -> tuple[RepositoryName, ...]:
        return (self.distribution.vault_name,) if self.distribution.vault_url else ()

    def driver_repositories(self) -> dict[Origin, tuple[RepositoryName, ...]]:
        needs_dkms = not self.has_recent_dkms() and self.node.driver.modules != "prebuilt"
        needs_epel = needs_dkms and self.distribution.epel_folder
        nvidia: tuple[RepositoryName, ...] = ("cuda", "epel") if needs_epel else ("cuda",)
        if self._may_use_red_hats_driver():
            return {"distro": (), "nvidia": nvidia}
        return {"nvidia": nvidia}

    @property
    def _needs_toolset_from_us(self) -> bool:
        return bool(self._kernels.line.toolset) and not self.facts.driver.building.foreign_configs

    def has_recent_dkms(self) -> bool:
        oldest = _OLDEST_DKMS_FOR_TOOLSET if self._needs_toolset_from_us else _OLDEST_DKMS
        return numbers(upstream(self.facts.packages.installed.get("dkms", ""))) >= oldest

    def dkms_for_toolset(self, offers: Offers) -> tuple[str, ...]:
        """A dkms that can be given the kernel's compiler, if the node needs one and has none."""
        if not self._needs_toolset_from_us or self.has_recent_dkms():
            return ()
        offer = newest(offers, "dkms")
        if offer and numbers(upstream(offer.version)) >= _OLDEST_DKMS_FOR_TOOLSET:
            return (f"dkms={offer.version}",)
        observed = f"dkms {offer.version}" if offer else "no dkms"
        wanted = f"dkms {'.'.join(map(str, _OLDEST_DKMS_FOR_TOOLSET))} or later"
        summary = (
            f"kernel {self.facts.boot.next} needs its modules built with "
            f"{self._kernels.line.toolset}, which takes {wanted}, and the repositories have "
            f"{observed}: update the mirror of EPEL"
        )
        raise Refusal("kernel.unsupported", summary, observed, wanted)

    def _may_use_red_hats_driver(self) -> bool:
        """If the inventory asks for it, or the node has its repositories on and no DKMS driver."""
        packages, driver = self.facts.packages, self.node.driver
        if not self.distribution.has_own_driver:
            return False
        if driver.source == "distro":
            return True
        if packages.from_first_release:
            return False
        is_on = any(e.enabled and _RED_HAT_DRIVER.fullmatch(e.suite) for e in packages.sources)
        return is_on and driver.modules != "dkms" and not any(map(is_dkms, packages.installed))

    def repositories_to_enable(self) -> tuple[str, ...]:
        if self.node.driver.source != "distro" or self.node.driver.owner != "host":
            return ()
        off = [entry.suite for entry in self.facts.packages.sources if not entry.enabled]
        return tuple(sorted(filter(_RED_HAT_DRIVER.fullmatch, off)))

    def with_origins(self, offers: Offers) -> Offers:
        """A repository that has the driver is NVIDIA's, whatever its id, unless it is Red Hat's."""
        if self.facts.packages.from_first_release:
            return offers
        having = {offer.repository for offer in offers.get(_TYPICAL_PACKAGES["cuda"], [])}
        mirrors = {name for name in having if not _RED_HAT_DRIVER.fullmatch(name)}
        return {
            name: [replace(o, origin="nvidia") if o.repository in mirrors else o for o in found]
            for name, found in offers.items()
        }

    def extra_modules(self, release: str) -> str:
        return self._kernels.extra_modules(release)

    def kernel_pattern(self) -> str:
        return self._kernels.pattern()

    @property
    def flavour(self) -> str:
        return self._kernels.line.name

    def newer_kernels(self, offers: Offers) -> list[str]:
        is_full = self.node.kernel.upgrade == "full"
        may_change_minor = is_full and self.distribution.full_upgrade_changes_minor_release
        now = self._kernels.order(self.facts.boot.next)
        releases = self._kernels.with_headers(offers, same_minor=not may_change_minor)
        return [each for each in reversed(releases) if self._kernels.order(each) > now]

    def newer_kernel(self, offers: Offers) -> Target | None:
        releases = self.newer_kernels(offers)
        # Each kernel's packages have names of their own, so `without_newer` cannot hide any.
        planned = self.node.reviewed.kernel if self.node.reviewed else None
        if planned and planned.new in releases:
            releases = [planned.new]
        return Target(releases[0], self._kernels.parts(releases[0])) if releases else None

    def kernel_followers(self) -> tuple[str, ...]:
        return self._kernels.line.followers

    def kernel_target(
        self, offers: Offers, sources: tuple[Source, ...], release: str
    ) -> Target | None:
        if release not in self.newer_kernels(offers):
            return None
        followers = self._kernels.followers(offers, release)
        return Target(release, (*self._kernels.parts(release), *followers))

    def kernel_is_not_followed(self, offers: Offers) -> str:
        if not self._kernels.with_headers(offers, same_minor=False):
            devel = f"{self._kernels.line.package}-devel"
            return f"no repository has {devel}, by which its updates are found"
        if self.distribution.has_locked_release and not self.facts.driver.building.releasever:
            return (
                "the repositories are locked to the installed release, and show no later kernel. "
                "Write the release to follow, or `latest`, to /etc/dnf/vars/releasever"
            )
        return ""

    def known_to_need_reboot(self, packages: Collection[str]) -> list[str]:
        return [name for name in _NEED_REBOOT if name in packages]

    def reboot_after(self, packages: Collection[str]) -> str:
        names = ", ".join(self.known_to_need_reboot(packages))
        return f"reboot, for the new {names}" if names else ""

    def published_headers(self, offers: Offers, release: str) -> tuple[str, ...]:
        return self._kernels.headers(offers, release)

    def build_tools(self, offers: Offers, release: str) -> tuple[str, ...]:
        line = self._kernels.line
        # The open modules need a C++ compiler, and their package doesn't say so.
        tools = ["gcc-c++", *self.dkms_for_toolset(offers)]
        if line.toolset:
            tools.append(f"{line.toolset}-gcc-c++")
        extra = self.extra_modules(release)
        if line.driver_needs_extra_modules and extra not in self.facts.packages.installed:
            tools.append(extra)
        return tuple(tools)

    def prebuilt(self, offers: Offers, prefix: str, version: str, release: str) -> tuple[str, ...]:
        if not self.distribution.prebuilt_modules_from:
            return ()
        name = f"{prefix}{version}-{release.split('.el')[0]}"
        versions = [offer.version for offer in offers.get(name, [])]
        if installed := self.facts.packages.installed.get(name):
            versions.append(installed)
        if not self.facts.packages.from_first_release:
            versions = [each for each in versions if _is_built_for(each, release)]
        return (name,) if versions else ()

    def for_driver(self, transaction: Transaction, choice: Choice, offers: Offers) -> Transaction:
        stream = _stream(choice) if self.distribution.has_streams else ""
        matched = self._kernels.matched_headers(choice.target.release)
        library = offers.get(choice.recipe.libraries, [])
        unfiltered = {
            o.repository for o in library if satisfies(upstream(o.version), choice.version)
        }
        prefer = {**transaction.prefer, **matched}
        return replace(
            transaction, prefer=prefer, stream=stream, unfiltered=tuple(sorted(unfiltered))
        )

    def _entries(self, sources: tuple[Source, ...]) -> list[SourceEntry]:
        paths = {source.path for source in sources}
        added = [e for source in sources for e in source_entries(source.path, source.text)]
        return [
            *(entry for entry in self.facts.packages.sources if entry.file not in paths),
            *added,
        ]

    def with_repositories(
        self, transaction: Transaction, sources: tuple[Source, ...]
    ) -> Transaction:
        entries = self._entries(sources)
        if any(entry.enabled and _is_vault(entry) for entry in entries):
            # Or a compiler's dependencies would take the system to the current minor release.
            rolling = {
                e.suite for e in entries if e.enabled and e.suite in _ROLLING and not _is_vault(e)
            }
            return replace(transaction, disable=tuple(sorted(rolling)))
        builders = [
            e.suite for e in entries if not e.enabled and _CODEREADY_BUILDER.fullmatch(e.suite)
        ]
        builds = any(item.endswith("-dkms") for item in transaction.install)
        enable = (
            [*builders, *self.repositories_to_enable()] if builds else self.repositories_to_enable()
        )
        return replace(transaction, enable=tuple(sorted(enable)))

    def container_sources(self) -> set[str]:
        entries = self.facts.packages.sources
        if self.distribution.has_subscription:
            return {entry.suite for entry in entries if entry.file == RED_HAT_FILE}
        own = {f"provisioner-vault-{part.lower()}" for part in self.distribution.components}
        return {*_ROLLING, *own, *(entry.suite for entry in entries if _is_vault(entry))}


def _stream(choice: Choice) -> str:
    """The stream of the module `nvidia-driver` that has this driver."""
    number = branch(choice.version)
    if choice.flavor == "open":
        return f"{number}-open"
    return str(number) if choice.prebuilt else f"{number}-dkms"


def _is_built_for(package_version: str, kernel: str) -> bool:
    """Whether a precompiled module whose name fits this kernel was built for it.

    The name has the kernel's release up to `.el`, and the package's version has the rest.
    Rocky's respin `.el8_6.0.1` is another kernel than `.el8_6`.
    """
    of_package = package_version.partition(".el")[2]
    of_kernel = without_machine(kernel).partition(".el")[2]
    neither_is_respun = "." not in of_kernel and "." not in of_package
    return of_package == of_kernel or neither_is_respun
