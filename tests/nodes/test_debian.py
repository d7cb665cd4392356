"""NVIDIA's real packages from Debian's archive, and real DKMS."""

import tomllib

import pytest

from provisioner.components.runtime.probe import cri
from tests.nodes.fleet import CONFIG


@pytest.mark.slow
def test_debians_own_driver_is_built_and_containerd_keeps_its_settings(boot):
    fleet = boot("debian-12")
    # The open module can lag the libraries' security update, so the two are resolved together.
    fleet.configure(driver={"flavor": "open"})
    before, files = tomllib.loads(fleet.sh("containerd config dump")), fleet.files()
    comment = fleet.sh(f"grep '^#' {CONFIG}")
    fleet.run("plan", expect=3)
    assert fleet.files() ^ files == set()
    fleet.apply()

    kernel = fleet.sh("cat /proc/sys/kernel/osrelease")
    module = fleet.sh(f"modinfo -k {kernel} -n nvidia-current-open")
    version = fleet.sh(f"modinfo -F version {module}")
    assert version.startswith("535.")
    assert fleet.sh(f"modinfo -F vermagic {module}").startswith(kernel)
    assert int(fleet.sh(f"stat -c %s {module}")) > 1_000_000
    assert fleet.sh("dkms status").endswith(": installed")
    for package in ("libcuda1", "libnvidia-ml1", "nvidia-smi", "firmware-nvidia-gsp"):
        assert fleet.sh(f"dpkg-query -Wf '${{Version}}' {package}").startswith(f"{version}-")
        assert package in fleet.holds()
    assert f"linux-headers-{kernel}" in fleet.holds()
    assert "--user nvpd" in fleet.sh("pgrep -af persistenced")

    after = tomllib.loads(fleet.sh("containerd config dump"))
    runtimes = after["plugins"]["io.containerd.grpc.v1.cri"]["containerd"]["runtimes"]
    options = {"BinaryName": "/usr/bin/nvidia-container-runtime", "SystemdCgroup": True}
    assert runtimes.pop("nvidia")["options"] == options
    assert after == before
    assert fleet.sh(f"grep '^#' {CONFIG}") == comment
    running = fleet.call(cri.handlers, address="/run/containerd/containerd.sock")
    assert (running["default"], running["options"]["nvidia"]) == ("runc", options)
    assert fleet.apply().node()["state"] == "ok"


@pytest.mark.slow
def test_a_branch_that_debian_lacks_comes_from_nvidias_repository(boot):
    fleet = boot("debian-13")
    assert "+ libcuda1 550." in fleet.run("plan", expect=3).out
    fleet.configure(driver={"version": "595"})
    fleet.apply()
    assert fleet.smi("driver_version") == ["595.91.07"] * 4

    # DKMS goes on calling a module installed after its file is gone.
    kernel = fleet.sh("cat /proc/sys/kernel/osrelease")
    fleet.sh(f"rm $(modinfo -k {kernel} -n nvidia); depmod {kernel}")
    assert fleet.check(3).ids() == ["driver.next_boot"]
    fleet.apply(allow="safe")
    assert fleet.sh(f"modinfo -k {kernel} -F version nvidia") == "595.91.07"
