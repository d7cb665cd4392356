"""The process that watches over `dcgmi diag`, with a script in place of dcgmi."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from unittest import mock

from provisioner.components.diagnostics.actions import run
from provisioner.remote import gpu_users, journal, lease, shell

GPUS = [{"index": 0, "address": "0000:3b:00.0", "serial": None}]
TEST = {"name": "software", "results": [{"entity_id": 0, "status": "Pass"}]}
REPORT = {"DCGM Diagnostic": {"test_categories": [{"category": "Deployment", "tests": [TEST]}]}}
# It runs until the file `finish` exists. As the real one does, it stops its tests on SIGTERM.
DCGMI = """#!/bin/sh
cd "$(dirname "$0")"
trap 'echo stopped >> calls; exit 203' TERM
echo $PPID > watcher
echo "$*" >> calls
for _ in $(seq 1000); do [ -e finish ] && break; sleep 0.01; done
echo '{}'
"""


class Watching(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        self.write("dcgmi", DCGMI.replace("{}", json.dumps(REPORT)))
        for patch in (
            mock.patch.object(journal, "FOLDER", self.path("journal")),
            mock.patch.object(lease, "WORKING", self.path("working")),
            mock.patch.multiple(run, WATCHING=self.path("watching"), LOOK_SECONDS=0.01),
            mock.patch.object(gpu_users, "holders", lambda: json.loads(self.read("users") or "{}")),
            mock.patch.dict(os.environ, PATH=self.folder + ":" + os.environ["PATH"]),
        ):
            patch.start()
            self.addCleanup(patch.stop)
        lease.take({"token": "a", "owner": "ana"})

    def path(self, name):
        return os.path.join(self.folder, name)

    def read(self, name):
        return shell.read(self.path(name)) or ""

    def write(self, name, text=""):
        shell.put(self.path(name), text.encode(), 0o755)

    def calls(self):
        return self.read("calls").splitlines()

    def ask(self, token="a", limit=60, wait=10):
        with mock.patch.object(run, "ANSWER_SECONDS", wait):
            return run.diagnose(token, token + "/1", 1, limit, GPUS)["diagnosis"]

    def start(self):
        self.assertEqual(self.ask(wait=0)["outcome"], "running")
        self.await_calls(1)

    def await_calls(self, count):
        deadline = time.monotonic() + 10
        while len(self.calls()) < count:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_the_tests_outlast_the_call_and_run_once_however_often_they_are_asked_for(self):
        self.start()
        self.assertEqual(self.ask(wait=0)["outcome"], "running")
        self.write("finish")
        self.assertEqual([self.ask(), self.ask()], [{"outcome": "passed", "lines": []}] * 2)
        self.assertEqual(self.calls(), ["diag -r 1 -j"])
        self.assertEqual(journal.load()["health"]["diagnostics"]["outcome"], "passed")

    def test_diagnostics_are_stopped_at_their_limit(self):
        diagnosis = self.ask(limit=0.2)
        self.assertEqual(diagnosis["outcome"], "unproven")
        self.assertIn("did not finish", diagnosis["lines"][0])
        self.assertNotIn("health", journal.load())

    def test_a_dead_runs_diagnostics_are_stopped_before_the_next_runs_begin(self):
        self.start()
        lease.take({"token": "b", "owner": "bo"}, replaces="a")
        self.await_calls(2)
        self.write("finish")
        self.assertEqual(self.ask("b")["outcome"], "passed")
        self.assertEqual(self.calls(), ["diag -r 1 -j", "stopped", "diag -r 1 -j"])
        with self.assertRaises(shell.Failure):
            self.ask("a")

    def test_diagnostics_end_with_their_runs_lock(self):
        self.start()
        lease.release("a")
        self.await_calls(2)
        lease.take({"token": "a", "owner": "ana"})
        self.assertIn("no longer held", self.ask()["lines"][0])

    def test_diagnostics_do_not_begin_under_a_job(self):
        self.write("users", json.dumps({"7": "python3", "8": "nv-hostengine"}))
        expected = {"outcome": "busy", "lines": ["the GPUs are in use (python3)"]}
        self.assertEqual((self.ask(), self.calls()), (expected, []))

    def test_diagnostics_give_way_to_a_job_but_not_to_their_own_programs(self):
        self.write("nvvs", "#!/bin/sh\nsleep 10 &\necho $!\nwait\n")
        nvvs = subprocess.Popen([self.path("nvvs")], stdout=subprocess.PIPE)
        with nvvs:
            own = nvvs.stdout.readline().decode().strip()
            try:
                self.start()
                self.write("users", json.dumps({own: "BwChecker_13", os.getpid(): "train.py"}))
                diagnosis = self.ask()
            finally:
                os.kill(int(own), signal.SIGTERM)
        self.assertEqual(diagnosis["lines"], ["the GPUs are in use (train.py)"])
        self.assertEqual(self.calls()[-1], "stopped")

    def test_diagnostics_that_were_cut_off_are_not_taken_for_a_pass_or_begun_again(self):
        self.start()
        os.kill(int(self.read("watcher")), signal.SIGKILL)
        self.write("finish")
        diagnosis = self.ask()
        self.assertEqual((diagnosis["outcome"], len(self.calls())), ("unproven", 1))
        self.assertIn("cut off", diagnosis["lines"][0])
