"""Faults of the reference's rollout-faults.md that need real SSH, locks and package managers."""

import os
import re
import shlex
import signal
import subprocess

import pytest

from tests.nodes.fleet import EVERYTHING, PROVISIONER, finish, until
from tests.nodes.test_upgrade import NEWER, hook

JOB = "systemd-run --unit job sh -c 'exec sleep 600 < /dev/nvidia0'"
JOB += "; until ls -l /proc/*/fd 2>/dev/null | grep -q /dev/nvidia0; do sleep 0.1; done"


def with_hooks(fleet, on_node="true", **settings):
    """The before hook runs this on gpu01. Returns a function that takes the hooks' lines."""
    command = shlex.join(map(str, fleet.lab.command("gpu01", "sh", "-ec", on_node)))
    hooks = {"before": hook("before", command), "after": hook("after")}
    fleet.configure(rollout={"hooks": hooks}, **settings)
    log = fleet.folder / "hooks.log"
    log.write_text("")
    return lambda: log.read_text().splitlines()


def holding(path):
    """A script that starts a process which holds this lock, as apt's own timers do."""
    program = f"import fcntl, time; f = open('{path}', 'w'); fcntl.lockf(f, fcntl.LOCK_EX)"
    program += "; open('/run/held', 'w'); time.sleep(600)"
    start = f"systemd-run --unit holder --collect python3 -c {shlex.quote(program)}"
    return f"rm -f /run/held; {start}; until [ -e /run/held ]; do sleep 0.1; done"


def await_line(stream, words):
    assert any(words in line for line in stream), f"the run ended before `{words}`"


def test_f01_and_f03_neither_a_second_run_nor_a_limit_takes_a_second_node(boot_converged):
    fleet = boot_converged(count=2)
    hooks_run = with_hooks(fleet, persistence=False)
    runs = [
        fleet.start(
            "apply", *EVERYTHING, "--limit", name, env={"XDG_STATE_HOME": str(fleet.folder / name)}
        )
        for name in ("gpu01", "gpu02")
    ]
    codes = [run.communicate() and run.returncode for run in runs]
    assert 0 in codes and set(codes) <= {0, 4}
    assert [line.split()[0] for line in hooks_run()] == ["before", "after"] * codes.count(0)

    fleet.configure(reboot_timeout="5s", **NEWER)
    fleet.sh("systemctl mask ssh.service ssh.socket")
    result = fleet.apply(1)
    assert "not back within reboot_timeout" in result.node()["error"]["cause"]
    assert "gpu01" in result.finding("rollout.halted", "gpu02")["summary"]
    report = fleet.run("check", expect=1).out
    assert "the budget of 1 is used up by gpu01" in report
    hint = shlex.split(re.search(r"provisioner apply -i .*", report)[0])
    result = fleet.run("apply", "--yes", *hint[4:], expect=4, env={"XDG_STATE_HOME": "/dev/null"})
    assert "gpu01 (not back from a turn)" in result.out
    assert fleet.smi("driver_version", "gpu02")[0] == "580.178.04"


def assert_as_it_was(fleet, hooks_run):
    assert fleet.smi("driver_version")[0] == "580.178.04"
    assert hooks_run() == ["before gpu01", "after gpu01"]


def test_f18_anothers_half_configured_package_is_found_before_the_turn(fleet):
    control = "Package: site-agent\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n"
    fleet.write("/root/agent/DEBIAN/control", control)
    fleet.write("/root/agent/DEBIAN/postinst", "#!/bin/sh\nexit 1\n")
    fleet.sh("cd /root; chmod 755 agent/DEBIAN/postinst; dpkg-deb -b agent; ! dpkg -i agent.deb")
    hooks_run = with_hooks(fleet, **NEWER)
    assert "site-agent half installed" in fleet.apply(1).node()["error"]["cause"]
    assert hooks_run() == []
    fleet.sh("dpkg --purge site-agent")


def test_f14_a_mirror_that_vanishes_after_the_downloads_is_named(fleet):
    hooks_run = with_hooks(fleet, "mount -t tmpfs none /srv/mirror", **NEWER)
    assert "/srv/mirror" in fleet.apply(1).node()["error"]["cause"]
    fleet.sh("umount /srv/mirror")
    assert_as_it_was(fleet, hooks_run)


def test_f12_a_job_that_starts_while_apts_lock_is_awaited_keeps_its_driver(fleet):
    holds = fleet.holds()
    hooks_run = with_hooks(fleet, holding("/var/cache/apt/archives/lock"), **NEWER)
    run = fleet.start("apply", "--json", *EVERYTHING)
    await_line(run.stderr, "gpu01: install")
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(4)
    assert fleet.holds() == holds
    # The job starts at the last possible moment: apt has its lock, and is about to run dpkg.
    fleet.write("/usr/local/bin/job", f"#!/bin/sh\n{JOB}\n")
    fleet.write("/etc/apt/apt.conf.d/job", 'DPkg::Pre-Invoke {"sh /usr/local/bin/job";};\n')
    fleet.sh("systemctl stop holder")
    result = finish(run, 4)
    assert (result.done(), result.finding("rollout.busy")["observed"]) == ([], "sleep")
    assert "owed_packages" not in fleet.sh("cat /var/lib/provisioner/journal.json")
    fleet.sh("systemctl stop job; rm /etc/apt/apt.conf.d/job")
    assert_as_it_was(fleet, hooks_run)


def test_f10_dpkgs_lock_is_awaited_and_f07_ctrl_c_through_tee_lets_the_node_finish(boot_converged):
    fleet = boot_converged()
    hooks_run = with_hooks(fleet, holding("/var/lib/dpkg/lock-frontend"), **NEWER)
    fleet.write(
        "/usr/local/bin/apt-mark", '#!/bin/sh\necho $1 >> /run/marks\nexec /usr/bin/apt-mark "$@"\n'
    )
    fleet.sh("chmod 755 /usr/local/bin/apt-mark")
    pipeline = ["bash", "-c", 'trap : INT; "$@" 2>&1 | tee log; exit ${PIPESTATUS[0]}', "-"]
    run = fleet.start("apply", *EVERYTHING, command=[*pipeline, *PROVISIONER], process_group=0)
    await_line(run.stdout, "gpu01: install")
    os.killpg(run.pid, signal.SIGINT)
    until(lambda: fleet.sh("cat /run/marks", check=False).count("unhold") > 1 or run.poll())
    fleet.sh("systemctl stop holder")
    finish(run, 130)
    assert fleet.smi("driver_version")[0] == "595.91.07"
    assert hooks_run() == ["before gpu01", "after gpu01"]
    fleet.assert_converged()


STARTS_A_JOB = """
import subprocess, sys
import dnf

class Job(dnf.Plugin):
    name = "job"

    def resolved(self):
        if "--assumeyes" in sys.argv and "install" in sys.argv:
            subprocess.check_call(["sh", "/usr/local/bin/job"])
"""


def test_f12_dnf_installs_nothing_under_a_job_that_starts_after_it_has_solved(boot_converged):
    fleet = boot_converged("rhel-9.8", "hgx-h100")
    before = fleet.sh("rpm -qa | sort")
    plugins = fleet.sh("ls -d /usr/lib/python3*/*-packages/dnf-plugins")
    fleet.write(f"{plugins}/job.py", STARTS_A_JOB)
    fleet.write("/usr/local/bin/job", f"#!/bin/sh\n{JOB}\n")
    fleet.configure(**NEWER)
    result = fleet.apply(4)
    assert result.finding("rollout.busy")["observed"] == "sleep"
    assert (fleet.sh("rpm -qa | sort"), "rollout.unfinished" in result.ids()) == (before, False)
