"""Ubuntu's archive as apt indexes, made from Canonical's control files.

What comes from other source packages, such as kernels and Fabric Manager, is stubbed with the
relations that the reference's index gives for it.
"""

import hashlib
import re

from lab.debs import architecture
from tests.beds import reference

OLD_KERNEL, NEW_KERNEL = "6.8.0-90-generic", "6.8.0-94-generic"
FABRIC = ("nvidia-fabricmanager", "nvidia-fabricmanager-dev", "nvidia-imex", "libnvidia-nscq")
RELATIONS = ("Depends", "Pre-Depends", "Provides", "Conflicts", "Replaces", "Breaks")
# For each release, the control files of the frozen pocket and those of the updates.
RELEASES = {
    "22.04": ("jammy", [], ["535-server-jammy", "580-server-jammy"]),
    "24.04": (
        "noble",
        [
            "550-server-noble_550.54.15",
            "570-server-noble_570.211.01",
            "580-server-noble_580.126.09",
        ],
        [
            *(f"{branch}-server-noble" for branch in (535, 550, 570, 580, 590, 595)),
            *(f"{branch}-noble" for branch in (570, 580, 595)),
        ],
    ),
    "26.04": ("resolute", [], ["580-server", "595-server-resolute"]),
}


def version_of(control):
    index = reference("ubuntu-packaging/INDEX.md").read_text()
    return re.search(rf"(?m)^\| `{re.escape(control)}\.control` \| \S+ \| (\S+)", index)[1]


def read_control(control):
    """Its binary packages for this machine, and their i386 twins."""
    text = reference(f"ubuntu-packaging/{control}.control").read_text()
    version, found = version_of(control), []
    for block in re.split(r"\n\s*\n", re.sub(r"(?m)^#.*\n", "", text).strip())[1:]:
        fields = dict(re.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t].*)*)", block))
        built_for = fields["Architecture"].split()
        for machine in {"all", architecture(), "i386"} & {*built_for}:
            stanza = package(fields["Package"].strip(), version, Architecture=machine)
            stanza["Multi-Arch"] = fields.get("Multi-Arch", "").strip()
            for name in RELATIONS:
                stanza[name] = _relation(fields.get(name, ""), version, machine)
            # The link between these two libraries is among what ${shlibs:Depends} stood for.
            if stanza["Package"].startswith("libnvidia-encode") and stanza["Conflicts"]:
                decode = stanza["Package"].replace("encode", "decode")
                stanza["Depends"] = ", ".join(filter(None, [stanza["Depends"], decode]))
            found.append(stanza)
    return found


def _relation(text, version, machine):
    kept = []
    for item in re.sub(r"\$\{(binary|source):Version\}", version, text).split(","):
        item, _, qualifier = (part.strip(" \n]") for part in item.partition("["))
        words = qualifier.split()
        holds = f"!{machine}" not in words if "!" in qualifier else machine in words or not words
        if item and holds and "${" not in item and ":i386" not in item:
            kept.append(item)
    return ", ".join(kept)


def package(name, version, depends="", **fields):
    own = {"Package": name, "Version": version, "Architecture": architecture(), "Depends": depends}
    return own | fields


def _kernel_version(release):
    return f"{release.removesuffix('-generic')}.1"


def _others():
    for name in ("dkms", "adduser", "ocl-icd-libopencl1", "libnvidia-egl-wayland1"):
        yield package(name, "1.0-1", **{"Multi-Arch": "foreign"})
    for release in (OLD_KERNEL, NEW_KERNEL):
        yield package(f"lustre-client-modules-{release}", "2.15.6-1", f"linux-image-{release}")
        for kind in ("image", "headers"):
            version = _kernel_version(release)
            yield package(f"linux-{kind}-{release}", version)
            yield package(f"linux-{kind}-generic", version, f"linux-{kind}-{release}")


def _modules(series, version, leads_to):
    driver = version.split("-")[0]
    common = f"nvidia-kernel-common-{series}"
    bounds = f"{common} (>= {driver}), {common} (<= {driver}-1)"
    for name in (series, f"{series}-open"):
        for release in dict.fromkeys([OLD_KERNEL, leads_to]):
            own = f"{_kernel_version(release)}+{driver}"
            yield package(
                f"linux-modules-nvidia-{name}-{release}", own, f"linux-image-{release}, {bounds}"
            )
        yield package(
            f"linux-modules-nvidia-{name}-generic",
            own,
            f"linux-modules-nvidia-{name}-{leads_to} (= {own}), {bounds}",
            Provides=f"nvidia-dkms-{name} (= {version}), nvidia-prebuilt-kernel",
        )


def _fabric(series, library):
    branch, version = series[:3], library["Version"]
    if successor := re.fullmatch(r"libnvidia-compute-(\d+)-server", library["Depends"]):
        for stem in FABRIC:
            yield package(f"{stem}-{branch}", version, f"{stem}-{successor[1]}")
        return
    driver, common = version.split("-")[0], f"nvidia-kernel-common-{series}"
    # Only from 570 on does the common package provide its version as a name.
    needs = f"{common}-{driver}" if int(branch) >= 570 else f"{common} (= {version})"
    for stem in FABRIC:
        yield package(
            f"{stem}-{branch}", version, needs, Provides=stem, Conflicts=stem, Replaces=stem
        )
    yield package(
        f"cuda-drivers-fabricmanager-{branch}",
        version,
        f"nvidia-fabricmanager-{branch} (= {version}), nvidia-driver-{series}",
    )


def pocket(controls, leads_to):
    """The packages of these control files, with their modules and their fabric packages."""
    found = [stanza for control in controls for stanza in read_control(control)]
    for library in [stanza for stanza in found if stanza["Architecture"] != "i386"]:
        if not (series := re.fullmatch(r"libnvidia-compute-(.+)", library["Package"])):
            continue
        if series[1].endswith("-server"):
            found += _fabric(series[1], library)
        if library["Conflicts"]:
            found += _modules(series[1], library["Version"], leads_to)
    return found


def text_of(stanzas, **more):
    return "".join(
        "".join(f"{name}: {value}\n" for name, value in (stanza | more).items() if value) + "\n"
        for stanza in stanzas
    )


def publish(root, release, without=()):
    """Write the two suites under `root`, and return all of their stanzas."""
    codename, frozen, updates = RELEASES[release]
    suites = {
        codename: [*_others(), *pocket(frozen, OLD_KERNEL)],
        f"{codename}-updates": pocket(updates, NEW_KERNEL),
    }
    for suite, stanzas in suites.items():
        sums = ""
        for machine in (architecture(), "i386"):
            listed = [
                stanza
                for stanza in stanzas
                if stanza["Architecture"] in (machine, "all") and stanza["Package"] not in without
            ]
            data = text_of(listed, Filename="pool/none.deb", Size="1").encode()
            path = root / "dists" / suite / f"main/binary-{machine}/Packages"
            path.parent.mkdir(parents=True)
            path.write_bytes(data)
            digest = hashlib.sha256(data).hexdigest()
            sums += f" {digest} {len(data)} main/binary-{machine}/Packages\n"
        (root / "dists" / suite / "Release").write_text(
            f"Origin: Ubuntu\nSuite: {suite}\nCodename: {suite}\nComponents: main\n"
            f"Architectures: {architecture()} i386\nDate: Thu, 01 Jan 2026 00:00:00 UTC\n"
            f"SHA256:\n{sums}"
        )
    return [stanza for stanzas in suites.values() for stanza in stanzas]
