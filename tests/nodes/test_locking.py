"""Two runs, and runs that are cut short."""

import json
import signal
import time

import psutil
import pytest

from tests.nodes.fleet import EVERYTHING, finish, slow, until

LOCK = "/var/lib/provisioner/lock.json"


def slow_down_dpkg(fleet):
    """dpkg waits until /run/go exists."""
    hook = "touch /run/waiting; until [ -e /run/go ]; do sleep 0.2; done"
    fleet.write("/etc/apt/apt.conf.d/slow", f'DPkg::Pre-Invoke {{"{hook}";}};\n')
    return lambda: fleet.sh("ls /run/waiting", check=False)


def test_the_lock_lasts_across_the_reboot_and_a_second_run_waits(boot_converged):
    fleet = boot_converged()
    fleet.unload_driver()
    # The boot does not finish, and so the first run waits, until the test says so.
    fleet.write(
        "/etc/systemd/system/slow.service",
        "[Service]\nType=oneshot\nExecStart=sh -c 'until [ -e /run/go ]; do sleep 0.2; done'\n"
        "[Install]\nWantedBy=multi-user.target\n",
    )
    fleet.sh("systemctl enable slow")
    first_boot, first = fleet.boot_id(), fleet.start("apply", *EVERYTHING)
    until(lambda: fleet.boot_id() not in ("", first_boot))
    until(
        lambda: fleet.sh(
            "systemctl is-active ssh systemd-user-sessions; echo up", check=False
        ).endswith("active\nactive\nup")
    )
    second = fleet.apply(4)
    assert f"pid {first.pid}" in second.finding("lock.held")["summary"]
    assert second.done() == []
    fleet.sh("touch /run/go")
    finish(first, 0)

    fleet.sh("apt-mark unhold libnvidia-container1")
    lock = {"version": 1, "token": "t", "owner": "ana@elsewhere", "process": "other/1"}
    fleet.write(LOCK, json.dumps({**lock, "expires": int(fleet.sh("date +%s")) + 300}))
    assert "ana@elsewhere" in fleet.apply(4).finding("lock.held")["summary"]
    assert fleet.apply(0, "--break-lock").done() == ["hold the GPU stack"]


@pytest.mark.parametrize("number", [slow(signal.SIGINT), slow(signal.SIGTERM), signal.SIGKILL])
def test_a_transaction_outlives_its_run_and_the_next_run_finishes(boot, number):
    fleet = boot()
    is_installing = slow_down_dpkg(fleet)
    process = fleet.start("apply", "--json", *EVERYTHING)
    until(is_installing)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    if number == signal.SIGINT:
        assert any("Ctrl-C again" in line for line in process.stderr)
        process.send_signal(number)
    if number == signal.SIGKILL:
        process.wait()
    else:
        assert "interrupted" in finish(process, 128 + number).node()["error"]["cause"]
        assert psutil.wait_procs(children, 10)[1] == []
        assert fleet.sh(f"ls {LOCK}", check=False) == ""
    fleet.sh("pkill -f 'sshd.*: la[b]' || true")

    assert "package work" in fleet.check(4).finding("lock.held")["summary"]
    second = fleet.start("apply", "--json", *EVERYTHING)
    time.sleep(5)
    assert second.poll() is None
    fleet.sh("touch /run/go")
    assert "install" not in " ".join(finish(second, 0).done())
    assert "nvidia-utils-580-server" in fleet.holds()


def test_what_a_killed_update_and_a_killed_change_of_layout_still_owe_is_paid(fleet):
    path = "/var/lib/provisioner/journal.json"
    fleet.write("/run/systemd/system/nvsm.service", "[Service]\nExecStart=/bin/sleep 600\n")
    of_this_boot = {"version": 1, "boot_id": fleet.boot_id()}
    update = {"kernel": fleet.sh("cat /proc/sys/kernel/osrelease"), "modules": [], "system": False}
    debts = {
        "update": of_this_boot | update | {"reboot": False, "finished": False},
        "mig": {"stopped_units": of_this_boot | {"units": ["nvsm.service"]}},
    }
    fleet.write(path, json.dumps(json.loads(fleet.sh(f"cat {path}")) | debts))

    changes = fleet.apply(allow="safe").node()["changes"]
    assert [change["findings"] for change in changes] == [["updates.cut_off"], ["mig.unfinished"]]
    assert fleet.sh("systemctl is-active nvsm") == "active"
    assert json.loads(fleet.sh(f"cat {path}"))["update"]["finished"]
    fleet.sh("systemctl stop nvsm; rm /run/systemd/system/nvsm.service")
