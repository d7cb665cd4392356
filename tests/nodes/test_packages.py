"""What real dpkg, apt, rpm and dnf tell the probe about a node's packages, and what follows."""

import pytest

from lab import payloads, rpms
from lab.debs import Package
from lab.redhat import VAULT_KERNEL
from tests.beds import reference

SIGNER = "Nvidia GPU OOT signing 001"


def field_case(fleet, name):
    fleet.sh(reference(f"field-cases/{name}.sh").read_text())


def probe(fleet):
    return fleet.probe()


def add_modules(fleet, tmp_path, kernel):
    """One from a package, one from DKMS, and one that someone copied."""
    files = {f"/usr/lib/modules/{kernel}/extra/lustre.ko": payloads.module("lustre")}
    is_rpm = ".el" in kernel
    package = Package("kmod-lustre" if is_rpm else f"lustre-modules-{kernel}", "2-1", files=files)
    fleet.copy(rpms.build(package, tmp_path) if is_rpm else package.build(tmp_path), "/opt/lustre")
    dkms, root = "/var/lib/dkms/zfs/2.2", f"/lib/modules/{kernel}"
    fleet.write(f"{dkms}/source/dkms.conf", 'AUTOINSTALL="yes"\n')
    for path in (
        f"{dkms}/{kernel}/x86_64/module/zfs",
        f"{root}/updates/zfs",
        f"{root}/misc/gdrdrv",
    ):
        fleet.write(f"{path}.ko", "")
    fleet.sh(f"{'rpm' if is_rpm else 'dpkg'} -i /opt/lustre")
    found = probe(fleet)["packages"]["modules"][kernel]["third_party"]
    assert {m["name"]: (m["package"], m["dkms"], m["rebuilds"]) for m in found} == {
        "lustre": (package.name, "", False),
        "zfs": ("", "zfs/2.2", True),
        "gdrdrv": ("", "", False),
    }


def test_dnf_names_what_hides_a_package_and_what_a_move_would_strand(boot, tmp_path):
    fleet = boot("rocky-9.6")
    field_case(fleet, "04-dnf-excludes-kernel")
    line = fleet.sh("grep -n ^exclude /etc/dnf/dnf.conf").split(":")[0]
    summary = fleet.apply(3).finding("driver.unavailable")["summary"]
    assert f"/etc/dnf/dnf.conf, line {line}, hides kernel-" in summary
    assert "`exclude=kernel* kmod*`" in summary
    fleet.sh("sed -i /^exclude/d /etc/dnf/dnf.conf")

    add_modules(fleet, tmp_path, fleet.sh("cat /proc/sys/kernel/osrelease"))
    refusal = fleet.check(3).finding("packages.stranded_modules")
    assert (refusal["observed"], VAULT_KERNEL in refusal["wanted"]) == ("gdrdrv, lustre", True)


def test_the_probe_sees_modules_keys_and_a_rack_gpu_on_ubuntu(boot, tmp_path):
    fleet = boot(hardware="a100-secureboot")
    add_modules(fleet, tmp_path, "6.8.0-90-generic")
    # The other kernel's own zfs is not the vendor's.
    other = "/lib/modules/6.8.0-80-generic"
    fleet.write("/boot/vmlinuz-6.8.0-80-generic", "")
    for index in ("modules.dep", "modules.order"):
        fleet.write(f"{other}/{index}", "kernel/zfs.ko\n")
    assert "zfs" in probe(fleet)["packages"]["modules"]["6.8.0-80-generic"]["lacks"]
    fleet.sh(f"rm -r {other} /boot/vmlinuz-6.8.0-80-generic")
    listing = f"1 key in keyring:\n863900930: ---lswrv     0     0 asymmetric: {SIGNER}: 55e1ce"
    fleet.write("/usr/local/bin/keyctl", f"#!/bin/sh\necho '{listing}'\n")
    fleet.write("/usr/local/bin/nvidia-smi", '#!/bin/sh\necho "$1"\n')
    fleet.write("/proc/driver/nvidia/version", "")
    fleet.sh("chmod +x /usr/local/bin/*")
    assert probe(fleet)["fabric"] == {}
    fleet.sh("echo 0x2941 > /sys/bus/pci/devices/0000:17:00.0/device")
    found = probe(fleet)
    assert "fabric.state" in found["fabric"]["query"]["out"]
    assert found["signing"]["built_in"] == [f"{SIGNER}: 55e1ce"]


def test_another_source_for_our_repository_and_a_full_boot_partition(fleet):
    """NVIDIA's own instructions do not stop apt. Then field cases 20 and 24."""
    url = fleet.sh("sed -n 's/^URIs: //p' /etc/apt/sources.list.d/provisioner-toolkit.sources")
    key, theirs = (
        "/usr/share/keyrings/nvidia-container-toolkit-keyring.gpg",
        "/etc/apt/sources.list",
    )
    fleet.sh(f"echo 'deb [signed-by={key}] {url} /' > {theirs}; apt-get update; rm {theirs}")

    field_case(fleet, "20-signed-by-conflict")
    summary = fleet.check(3).finding("repositories.changed")["summary"]
    assert "/etc/apt/sources.list.d/nvidia-docker.list" in summary
    fleet.apply(allow="safe")
    fleet.sh(f"apt-get update --error-on=any; test -s {key}")

    field_case(fleet, "24-boot-is-full")
    fleet.configure(driver={"version": "595"})
    assert "/boot has 0 MB free" in fleet.apply(1).node()["error"]["cause"]
    assert fleet.smi("driver_version")[0] == "580.178.04"
    fleet.sh("umount /boot")


@pytest.mark.slow
def test_a_hand_made_mirror_takes_imex_to_595_and_back(boot):
    fleet = boot("rhel-9.8")
    fleet.sh("cp -r /srv/mirror/cuda/rhel9/* /opt/gpu")
    fleet.write("/etc/yum.repos.d/corp.repo", "[corp-gpu]\nbaseurl=file:///opt/gpu\ngpgcheck=0\n")

    def configure(version):
        fleet.configure(driver={"version": version, "flavor": "open"})
        fleet.edit(lambda inventory: inventory["defaults"]["repositories"].pop("cuda"))

    configure("580")
    fleet.apply()
    fleet.sh("dnf -qy install nvidia-imex; test ! -e /etc/yum.repos.d/provisioner-cuda.repo")
    depends = probe(fleet)["packages"]["depends"]
    assert depends["nvidia-driver-cuda"] == ["nvidia-kmod-common", "nvidia-persistenced"]

    locks = "/etc/dnf/plugins/versionlock.list"
    fleet.sh(f"sed -i '1i !nvidia-imex-0:595.91.07-1.*' {locks}")
    configure("595")
    assert f"{locks}, line 1, hides" in fleet.apply(3).finding("packages.unsolvable")["summary"]
    fleet.sh(f"sed -i 1d {locks}")
    for version in ("595.91.07", "580.178.04"):
        configure(version[:3])
        fleet.apply()
        assert f"nvidia-imex-0:{version}-1.*" in fleet.sh(f"cat {locks}")
        assert fleet.sh("rpm -q --qf %{VERSION} nvidia-imex") == version


@pytest.mark.slow
def test_a_32_bit_library_follows_even_if_the_change_is_cut_off(boot_converged):
    fleet = boot_converged()
    for series, version in (("580", "580.178.04"), ("595", "595.91.07")):
        name = f"libnvidia-fbc1-{series}-server"
        fleet.write(
            f"/opt/build/{series}/DEBIAN/control",
            f"Package: {name}\nVersion: {version}-0ubuntu0.24.04.1\nArchitecture: i386\n"
            "Multi-Arch: same\nMaintainer: nobody\nDescription: none\n",
        )
    fleet.sh(
        "dpkg --add-architecture i386; mkdir -p /opt/twins/dists/noble/main/binary-i386; "
        "cd /opt/twins; for n in 580 595; do dpkg-deb -b /opt/build/$n $n.deb; "
        "{ dpkg-deb -f $n.deb; echo Filename: $n.deb; echo Size: $(stat -c %s $n.deb); "
        "echo SHA256: $(sha256sum < $n.deb | cut -c1-64); echo; } "
        ">> dists/noble/main/binary-i386/Packages; done; dpkg -i 580.deb; "
        "echo deb [trusted=yes arch=i386] file:/opt/twins noble main "
        "> /etc/apt/sources.list.d/twins.list"
    )
    assert fleet.check(3).finding("pins.missing")["observed"] == "libnvidia-fbc1-580-server:i386"
    fleet.apply()
    fleet.configure(driver={"version": "595"})
    # dpkg dies once the old library is gone, and before its successor is unpacked.
    old = "/var/lib/dpkg/info/libnvidia-fbc1-580-server:i386.postrm"
    fleet.write(old, "#!/bin/sh\n[ -e /opt/cut ] || { touch /opt/cut; kill -9 $PPID; }\n")
    fleet.sh(f"chmod +x {old}")
    fleet.apply(1)
    fleet.sh("dpkg --remove --force-all libnvidia-fbc1-580-server:i386")
    fleet.apply()
    assert {name for name in fleet.holds() if ":" in name} == {"libnvidia-fbc1-595-server:i386"}
