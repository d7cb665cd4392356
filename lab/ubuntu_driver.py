"""One branch of Ubuntu's -server driver, with the names and relations that Canonical gives it."""

from collections.abc import Iterator
from dataclasses import replace

from lab import imex, payloads
from lab.debs import Package

# The last minor release of each CUDA version that libnvidia-compute claims.
_CUDA = {10: 2, 11: 8, 12: 8}
_OLD_CUDA = ("5.0", "5.5", "6.0", "6.5", "7.0", "7.5", "8.0", "9.0", "9.1", "9.2")


def series_of(driver: str) -> str:
    return f"{driver.split('.')[0]}-server"


def bounded(name: str, driver: str) -> str:
    """A dependency on any revision of one driver version."""
    return f"{name} (<= {driver}-1), {name} (>= {driver})"


def dkms_scripts(driver: str) -> dict[str, str]:
    # Like the vendor's scripts, these report success even when the build fails.
    return {
        "postinst": f"dkms add nvidia/{driver} || true\nfor kernel in $(ls /lib/modules); do\n"
        'dkms autoinstall -k "$kernel" || true\ndone',
        "prerm": f"dkms remove nvidia/{driver} --all || true",
    }


def packages(version: str) -> list[Package]:
    """`version` is the packages' own, such as 580.178.04-0ubuntu0.24.04.1."""
    return [*_user_space(version), *_flavour(version, ""), *_flavour(version, "-open")]


def _user_space(version: str) -> Iterator[Package]:
    driver = version.split("-")[0]
    series = series_of(driver)
    token = f"nvidia-kernel-common-{series}-{driver}"
    firmware, desktops = (f"nvidia-firmware-{s}-{driver}" for s in (series, series[:3]))

    def part(stem: str, depends: str = token, files: payloads.Files | None = None) -> Package:
        return Package(f"{stem}-{series}", version, depends, files or {}, exclusive=stem)

    def extra(stem: str, depends: str, *sonames: str) -> Package:
        files = payloads.extra_libraries(driver, *sonames)
        return replace(part(stem, f"{token}, {depends}", files), scripts=payloads.LDCONFIG)

    def exactly(stem: str) -> str:
        return f"{stem}-{series} (= {version})"

    yield Package(
        firmware, version, files=payloads.firmware(driver), breaks=desktops, replaces=desktops
    )
    yield replace(
        part("nvidia-kernel-common", firmware, payloads.BOOT_RULES),
        provides=token,
        scripts={"postinst": "update-initramfs -u"},
    )
    cuda = [*_OLD_CUDA, *(f"{n}.{minor}" for n, last in _CUDA.items() for minor in range(last + 1))]
    opencl = "" if "22.04" in version else ", ocl-icd-libopencl1"
    libraries = ("libnvidia-ml.so.1", "libnvidia-ml1", "libcuda1", "libcuda.so.1")
    yield replace(
        part("libnvidia-compute", token + opencl, payloads.library(driver)),
        exclusive=", ".join(
            ["libnvidia-compute", "nvidia-opencl-icd", *(f"libcuda-{n}-1" for n in cuda)]
        ),
        provides=", ".join(["opencl-icd", *(f"{name} (= {version})" for name in libraries)]),
        scripts={"postinst": "ldconfig", "postrm": "ldconfig"},
    )
    smi = payloads.program("/usr/bin/nvidia-smi", "nvidia_smi.py")
    yield replace(part("nvidia-utils", files=smi), exclusive="nvidia-utils, nvidia-smi")
    arguments = "--user nvidia-persistenced --no-persistence-mode --verbose"
    daemon = payloads.persistenced(arguments, installable=False)
    yield replace(
        part("nvidia-compute-utils", f"libnvidia-compute-{series}, adduser", daemon),
        exclusive="nvidia-compute-utils, nvidia-persistenced",
    )
    yield replace(part("libnvidia-cfg1"), exclusive="libnvidia-cfg1-any")
    yield extra("libnvidia-decode", exactly("libnvidia-compute"), payloads.DECODE)
    yield extra("libnvidia-encode", f"libnvidia-decode-{series}", payloads.ENCODE)
    yield part("libnvidia-fbc1")
    yield part("libnvidia-common")
    yield replace(
        extra(
            "libnvidia-gl", f"libnvidia-common-{series}, libnvidia-egl-wayland1", *payloads.GRAPHICS
        ),
        provides="libglx-vendor, libegl-vendor",
    )
    before_split = f"libnvidia-common-{series} (<< 440.64-0ubuntu3~)"
    yield replace(part("libnvidia-extra"), breaks=before_split, replaces=before_split)
    yield replace(
        part("xserver-xorg-video-nvidia", exactly("libnvidia-cfg1")),
        exclusive="xorg-driver-binary, nvidia-driver-binary",
    )


def _flavour(version: str, suffix: str) -> Iterator[Package]:
    driver = version.split("-")[0]
    series = series_of(driver)
    source, dkms = (f"nvidia-{stem}-{series}{suffix}" for stem in ("kernel-source", "dkms"))
    common = bounded(f"nvidia-kernel-common-{series}", driver)

    def exactly(*stems: str) -> str:
        return ", ".join(f"{stem}-{series} (= {version})" for stem in stems)

    files = payloads.module_source(driver, bool(suffix))
    yield Package(source, version, files=files, exclusive="nvidia-kernel-source")
    firmware = "" if suffix else f", nvidia-firmware-{series}-{driver}"
    yield Package(
        dkms,
        version,
        f"dkms, {bounded(source, driver)}, {common}{firmware}",
        scripts=dkms_scripts(driver),
        exclusive="nvidia-dkms-kernel",
    )
    compute = exactly("libnvidia-compute", "nvidia-compute-utils", "libnvidia-cfg1")
    compute = f"{common}, {source} (= {version}), {compute}"
    headless = f"nvidia-headless-no-dkms-{series}{suffix}"
    yield Package(headless, version, compute)
    yield Package(
        f"nvidia-headless-{series}{suffix}",
        version,
        f"{headless}, {dkms}",
        exclusive="nvidia-headless",
    )
    libraries = (f"libnvidia-{name}" for name in ("gl", "extra", "decode", "encode", "fbc1"))
    rest = exactly(*libraries, "nvidia-utils", "xserver-xorg-video-nvidia")
    yield Package(
        f"nvidia-driver-{series}{suffix}", version, f"{bounded(dkms, driver)}, {compute}, {rest}"
    )


def fabric(version: str) -> Iterator[Package]:
    """These come from other source packages, and have no `-server` in their names."""
    driver, branch = version.split("-")[0], version.split(".")[0]
    token = f"nvidia-kernel-common-{series_of(driver)}-{driver}"
    for stem, files in {
        "nvidia-fabricmanager": payloads.fabric_manager(driver),
        "nvidia-fabricmanager-dev": {},
        "nvidia-imex": imex.files(driver),
        "libnvidia-nscq": {},
    }.items():
        yield Package(f"{stem}-{branch}", version, token, files, exclusive=stem)
    yield Package(
        f"cuda-drivers-fabricmanager-{branch}",
        version,
        f"nvidia-fabricmanager-{branch} (= {version}), nvidia-driver-{series_of(driver)}",
    )


def transitional(branch: str, version: str, successor: str) -> Iterator[Package]:
    """A retired branch: its names remain, and only pull in those of `successor`, a driver."""
    for package in (*packages(f"{successor}-1"), *fabric(f"{successor}-1")):
        if "firmware" not in package.name:
            yield Package(package.name.replace(successor[:3], branch), version, package.name)
