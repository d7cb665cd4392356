"""Kill the controller at seeded points, and cut the node's power at some. One `apply` mends it.

`make test-faults` runs every point. Otherwise only a few run.
"""

import os
import random
import re
import time
from contextlib import suppress

import pytest

from lab.host import LabError, podman
from tests.nodes.bystander import Bystander, roots
from tests.nodes.fleet import EVERYTHING, until

IS_THOROUGH = bool(os.environ.get("ALL_FAULTS"))
USUAL_POINTS = {"ubuntu-24.04": [0, 5], "rhel-9.8": [0]}
UNPACKING = re.compile(r"Unpacking|(Installing|Upgrading|Downgrading) +:")


def strike(fleet, point, seed):
    """Point 0 is a power cut while packages are unpacked. The others follow a line of progress."""
    dice, log = random.Random(seed), "var/log/provisioner/packages.log"
    fleet.sh(f"rm -f /{log}")
    root, run = roots(fleet)["gpu01"], fleet.start("apply", *EVERYTHING)
    if point:
        lines = (line for line in run.stderr if re.match(r"\[\d+:\d\d\]", line))
        place = [next(lines, "the end") for _ in range(point)][-1]
        time.sleep(dice.uniform(0, 2))
    else:
        place = "unpacking"
        while run.poll() is None:
            with suppress(OSError):
                if len(UNPACKING.findall((root / log).read_text())) > 1:
                    break
            time.sleep(0.005)
    assert run.poll() is None or point, "the run ended before its packages were unpacked"
    run.kill()
    if point % 3 == 0:
        place = f"{place.strip()}, with a power cut"
        for process in roots(fleet).values():
            os.kill(int(process.parts[2]), 9)
    run.wait()
    time.sleep(3)
    with suppress(LabError):
        podman("start", fleet.lab.container("gpu01"))
    fleet.lab.await_boot("gpu01")
    until(lambda: fleet.sh("systemctl is-active ssh", check=False) == "active")
    print(f"{seed}: killed at {place.strip()}")


def assert_whole(fleet, version):
    fleet.apply()
    assert fleet.smi("driver_version")[0].startswith(version)
    holds = fleet.sh("apt-mark showhold || dnf -q versionlock list")
    assert re.search(rf"nvidia-(utils-|driver-cuda-3:){version}", holds)
    assert fleet.sh("ls /var/lib/provisioner/lock.json; dpkg --audit", check=False) == ""
    assert fleet.sh("rpm -qa --qf '%{NAME}\\n' '*nvidia*' | sort | uniq -d", check=False) == ""


@pytest.mark.parametrize("system", ["ubuntu-24.04", "rhel-9.8"])
@pytest.mark.parametrize("point", [0, 2, 3, 4] if IS_THOROUGH else [0])
@pytest.mark.slow
def test_an_install(boot, system, point):
    fleet = boot(system)
    strike(fleet, point, f"{system} install {point}")
    assert_whole(fleet, "580")


@pytest.mark.parametrize(
    ("system", "hardware"),
    [("ubuntu-24.04", "a100-pcie"), ("rhel-9.8", "hgx-h100")],
    ids=["apt", "dnf"],
)
def test_upgrades(boot_converged, api, system, hardware):
    fleet = boot_converged(system, hardware)
    log = "hooks.log"
    hooks = {name: ["sh", "-c", f"echo {name} >> {log}"] for name in ("before", "after")}
    points = range(8) if IS_THOROUGH else USUAL_POINTS[system]
    with Bystander(fleet, api) as seen:
        for index, point in enumerate(points):
            version = ("595", "580")[index % 2]
            cluster = {"kubeconfig": str(api.kubeconfig)}
            fleet.configure(driver={"version": version}, cluster=cluster, rollout={"hooks": hooks})
            strike(fleet, point, f"{system} upgrade {point}")
            assert_whole(fleet, version)
            assert (seen.cordoned(), (fleet.folder / log).read_text().split()[-1]) == (
                set(),
                "after",
            )
