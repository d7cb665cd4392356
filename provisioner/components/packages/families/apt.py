"""Ubuntu and Debian."""

import re
from collections.abc import Collection
from dataclasses import replace

from provisioner.components.packages.facts import is_in_place
from provisioner.components.packages.families.base import (
    Choice,
    Family,
    RepositoryName,
    Target,
    newest,
    same_uri,
)
from provisioner.packaging import catalog, package_names
from provisioner.packaging.catalog import Origin
from provisioner.packaging.distributions import CUDA_URL, MACHINES, NVIDIA_KEYRINGS, TOOLKIT_URL
from provisioner.packaging.offers import Offer, Offers
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source, key_digest
from provisioner.packaging.versions import deb_order, kernel_order, numbers
from provisioner.remote.redact import HIDDEN

_KERNELS_OWN = "linux-(?:image(?:-unsigned)?|modules(?:-extra)?|headers|(?:cloud-)?tools)"


def _stanza(uri: str, suite: str, components: tuple[str, ...], key: str) -> str:
    fields = {"URIs": uri, "Suites": suite, "Components": " ".join(components), "Signed-By": key}
    return "Types: deb\n" + "".join(f"{name}: {value}\n" for name, value in fields.items() if value)


class Apt(Family):
    def repositories(self) -> dict[RepositoryName, bool]:
        node, given = self.node, self.node.repositories
        return {
            "distro": bool(given.distro.url),
            "cuda": bool(given.cuda.url) and node.driver.source == "nvidia",
            "toolkit": bool(given.toolkit.url) and node.toolkit.owner == "host",
        }

    def source(self, name: RepositoryName) -> Source:
        if name == "distro":
            return self._archive()
        machine = MACHINES[self.facts.host.machine]
        if name == "cuda":
            url = self.settings(name).url or CUDA_URL
            tail = f"/{self.distribution.cuda_folder}/{machine.cuda}"
            key_url = f"{url}{tail}/{self.distribution.cuda_key}"
        else:
            url = self.settings(name).url or TOOLKIT_URL
            tail = f"/stable/deb/{machine.apt}"
            key_url = f"{url}/gpgkey"
        uris = [entry.uri.replace("$(ARCH)", machine.apt) for entry in self.other_entries(name)]
        if self.is_already_listed(name, uris, url, tail):
            return self.empty_source(name)
        source = self.source_with_key(name, key_url)
        private = replace(source, text=_stanza(url + tail, "/", (), source.key_path))
        if is_in_place(private, self.facts.packages) or not self._may_share_key(name, source):
            return self.verified(private)
        path = NVIDIA_KEYRINGS[name]
        text = _stanza(url + tail, "/", (), path)
        return self.verified(replace(source, text=text, shared_key_path=path))

    def _may_share_key(self, name: RepositoryName, source: Source) -> bool:
        """Whether NVIDIA's path for the key can be used without overwriting someone else's."""
        packages = self.facts.packages
        if packages.from_first_release:
            return False
        path = NVIDIA_KEYRINGS[name]
        present = packages.key_digests.get(path)
        our_copy = packages.key_digests.get(source.key_path)
        if present is None or present == key_digest(source):
            return True
        is_named = any(entry.signed_by == path for entry in self.other_entries(name))
        return present == our_copy and not is_named

    def _archive_uris(self) -> set[str]:
        """Those of the node's sources that are the distribution's archive, or a mirror of it."""
        distribution = self.distribution
        entries = [e for e in self.other_entries("distro") if e.suite in distribution.suites]
        if url := self.settings("distro").url:
            return {entry.uri for entry in entries if same_uri(entry.uri, url)}
        # PPAs also call themselves `noble main`, but have no pocket for updates or security.
        certain = {
            entry.uri
            for entry in entries
            if entry.suite != distribution.codename or entry.signed_by == distribution.keyring
        }
        if certain:
            return certain
        return {
            entry.uri
            for entry in entries
            if entry.uri.endswith(distribution.id) and "launchpad" not in entry.uri
        }

    def _archive(self) -> Source:
        """The components that the node's archive lacks. It is in use, and so needs no proof."""
        uris, url = self._archive_uris(), self.settings("distro").url
        if url and not uris:
            return self._mirror(url)
        entries = [
            e
            for e in self.other_entries("distro")
            if e.uri in uris and e.suite in self.distribution.suites
        ]
        stanzas = {}
        for entry in entries:
            present = {
                c for other in entries if other.suite == entry.suite for c in other.components
            }
            missing = tuple(name for name in self.distribution.components if name not in present)
            if missing and "main" in entry.components and HIDDEN not in entry.uri:
                # apt insists on the same key for every entry of one archive and suite.
                stanzas[entry.suite] = _stanza(entry.uri, entry.suite, missing, entry.signed_by)
        return replace(self.empty_source("distro"), text="\n".join(stanzas.values()))

    def _mirror(self, url: str) -> Source:
        """A mirror of the archive, with those pockets that it has."""
        distribution, source = self.distribution, self.source_with_key("distro")
        key = source.key_path if self.settings("distro").key else distribution.keyring
        stanzas = [
            _stanza(url, suite, distribution.components, key) for suite in distribution.suites
        ]
        written = self.facts.packages.files.get(source.path, "")
        if stanzas[0] in written:
            present = [stanza in written for stanza in stanzas]
        else:
            present = self.which_answer([replace(source, text=stanza) for stanza in stanzas])
        kept = [stanza for stanza, has in zip(stanzas, present, strict=True) if has]
        return self.verified(replace(source, text="\n".join(kept)))

    def base_repositories(self) -> tuple[RepositoryName, ...]:
        return ("distro",)

    def driver_repositories(self) -> dict[Origin, tuple[RepositoryName, ...]]:
        if self.node.driver.modules == "prebuilt":
            return {"distro": ()}
        # A driver that came from NVIDIA is repaired from there: the two never mix.
        if self._has_nvidias_driver():
            return {"nvidia": ("cuda",), "distro": ()}
        return {"distro": (), "nvidia": ("cuda",)}

    def _has_nvidias_driver(self) -> bool:
        packages = self.facts.packages
        if packages.installed.keys() & {"libnvidia-compute", "nvidia-driver-cuda"}:
            return True
        # Up to 580, NVIDIA's names are those of Ubuntu's desktop series.
        installed = package_names.without_transitional(packages.installed)
        name = next((n for n in installed if re.fullmatch(r"libnvidia-compute-\d+", n)), None)
        if not name or not any(
            self.distribution.cuda_folder in entry.uri for entry in packages.sources
        ):
            return False
        if not packages.from_first_release:
            offers, _ = self.offers((), "libnvidia-compute.*")
            origins = {o.origin for o in offers.get(name, []) if o.version == installed[name]}
            if origins:
                return origins == {"nvidia"}
            # Ubuntu drops a version once it is superseded, and NVIDIA's repository keeps them.
            if any(offer.origin == "nvidia" for found in offers.values() for offer in found):
                return False
        return bool(re.search(r"-\dubuntu\d$", installed[name]))

    @property
    def flavour(self) -> str:
        """The installed metapackage's suffix. An HWE kernel's release also ends in `-generic`."""
        installed, release = self.facts.packages.installed, self.facts.boot.next
        variant = re.sub(r"^[\d.]+(-\d+|\+[^-]+)*-", "", release)

        def fit(name: str) -> tuple[object, ...]:
            version = installed[f"linux-image-{name}"]
            same_series = numbers(version)[:2] == numbers(release)[:2]
            return _module_flavour(name).startswith(variant), same_series, deb_order(version)

        return max(catalog.kernel_flavours(installed), key=fit, default=variant)

    def kernel_pattern(self) -> str:
        """The archive has thousands of module packages, so only this branch's are asked for."""
        variant = re.escape(re.sub(r"-(hwe|lts|edge|\d+\.).*", "", _module_flavour(self.flavour)))
        exact = [f"linux-headers-{k}" for k in (self.facts.boot.running, self.facts.boot.next)]
        return "|".join(
            (
                rf"linux-modules-nvidia-{self.node.driver.version[:3]}-.*{variant}.*",
                rf"linux-headers-\d.*-{variant}",
                *map(re.escape, [*exact, *catalog.kernel_metas(self.flavour)]),
            )
        )

    def newer_kernel(self, offers: Offers) -> Target | None:
        meta = newest(offers, f"linux-image-{self.flavour}")
        if not meta or numbers(_leads_to(meta)) <= numbers(self.facts.boot.next):
            return None
        installed = self.facts.packages.installed
        metas = [m for m in catalog.kernel_metas(self.flavour) if m in installed and m in offers]
        return Target(_leads_to(meta), tuple(sorted({meta.name, *metas})))

    def newer_kernels(self, offers: Offers) -> list[str]:
        releases = set(map(_leads_to, offers.get(f"linux-image-{self.flavour}", [])))
        newer = [each for each in releases if numbers(each) > numbers(self.facts.boot.next)]
        return sorted(newer, key=kernel_order, reverse=True)

    def kernel_target(
        self, offers: Offers, sources: tuple[Source, ...], release: str
    ) -> Target | None:
        installed, image = self.facts.packages.installed, f"linux-image-{self.flavour}"
        for meta in offers.get(image, []):
            if _leads_to(meta) == release:
                metas = {
                    f"{name}={meta.version}"
                    for name in catalog.kernel_metas(self.flavour)
                    if name in installed or name == image
                    if meta.version in [offer.version for offer in offers.get(name, [])]
                }
                return Target(release, tuple(sorted(metas)))
        # An archive drops a metapackage's old version at once, and its kernel much later.
        own = re.compile(rf"({_KERNELS_OWN})-{re.escape(self.facts.boot.next)}")
        parts = [f"{found[1]}-{release}" for name in installed if (found := own.fullmatch(name))]
        remaining, _ = self.offers(sources, "", (f"linux-*-{release}",))
        install = tuple(sorted(remaining.keys() & parts))
        return Target(release, install) if any(map(catalog.kernel_release, install)) else None

    def kernel_is_not_followed(self, offers: Offers) -> str:
        name, release = f"linux-image-{self.flavour}", self.facts.boot.next
        meta = newest(offers, name)
        if not meta:
            return f"no repository has {name}, which would lead to its updates"
        if numbers(_leads_to(meta))[:2] < numbers(release)[:2]:
            return f"{name} follows an older series: install the metapackage of {release}"
        # Debian can publish a fix under the name of the same kernel.
        image = f"linux-image-{release}"
        rebuilt = re.search(rf"{re.escape(image)} \(= (\S+)\)", meta.depends)
        installed = self.facts.packages.installed.get(image)
        if rebuilt and installed and deb_order(rebuilt[1]) > deb_order(installed):
            return f"{image} {rebuilt[1]} would replace that kernel in place, which is not done"
        return ""

    def reboot_after(self, packages: Collection[str]) -> str:
        return "reboot, if an updated package asks for it"

    def published_headers(self, offers: Offers, release: str) -> tuple[str, ...]:
        name = f"linux-headers-{release}"
        return (name,) if offers.get(name) else ()

    def build_tools(self, offers: Offers, release: str) -> tuple[str, ...]:
        # The metapackage keeps DKMS supplied at the next kernel upgrade.
        meta = newest(offers, f"linux-headers-{self.flavour}")
        return (meta.name,) if meta and f"linux-headers-{release}" in meta.depends else ()

    def prebuilt(self, offers: Offers, prefix: str, version: str, release: str) -> tuple[str, ...]:
        name = prefix + release
        installed = self.facts.packages.installed
        module = self.facts.boot.module
        is_on_disk = release == self.facts.boot.next and module and module.version == version
        if name in installed and is_on_disk:
            return (f"{name}={installed[name]}",)
        for offer in offers.get(name, []):
            if f"(>= {version})" in offer.depends:
                # The metapackage follows the newest kernel, and would drag a node on an older one.
                metas = offers.get(prefix + _module_flavour(self.flavour), [])
                leading = [meta for meta in metas if f"{name} (= {offer.version})" in meta.depends]
                return tuple(f"{o.name}={o.version}" for o in (offer, *leading[:1]))
        return ()

    def for_driver(self, transaction: Transaction, choice: Choice, offers: Offers) -> Transaction:
        if not (choice.prebuilt and choice.modules):
            return transaction
        # The modules need these at exactly their own version, which may not be the newest.
        name, version = choice.modules[0].split("=")
        names = (
            name.replace("-modules-", "-objects-"),
            f"linux-signatures-nvidia-{choice.target.release}",
        )
        return replace(transaction, prefer={**transaction.prefer, **dict.fromkeys(names, version)})

    def extra_modules(self, release: str) -> str:
        return f"linux-modules-extra-{release}"

    def container_sources(self) -> set[str]:
        url = self.settings("distro").url
        return {
            uri.replace("file:///", "file:/") for uri in ({url} if url else self._archive_uris())
        }


def _module_flavour(name: str) -> str:
    """Ubuntu's `virtual` metapackages install the `generic` kernel."""
    return re.sub("^virtual", "generic", name)


def _leads_to(meta: Offer) -> str:
    """The release of the kernel that a metapackage installs. Empty if it names none."""
    found = re.search(r"linux-image-(?:unsigned-)?(\d[^\s,]+)", meta.depends)
    return found[1] if found else ""
