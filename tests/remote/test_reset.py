"""A reset's steps and its record. Plain unittest, since these also run under Python 3.6."""

import tempfile
import unittest
from unittest import mock

from provisioner.components.health.actions import gpu_settings, reset
from provisioner.remote import gpu_daemons, journal
from provisioner.remote.shell import Failure, Output

GPU = "0000:17:00.0"
LIMIT = "gpu_power_readings/current_power_limit"
DCGM, PERSISTENCED = "nvidia-dcgm.service", "nvidia-persistenced.service"


class Killed(BaseException):
    pass


class Reset(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.active = {PERSISTENCED, DCGM}
        self.watts = "250.00 W"
        self.refusals = []
        self.commands = []
        self.users = {}
        self.log = [{"stamp": 5.0}]
        for patch in (
            mock.patch.object(journal, "FOLDER", folder.name),
            mock.patch.object(reset.boot_unit, "UNITS", folder.name),
            mock.patch.multiple(gpu_daemons, run=self.command, must=self.command, show=self.show),
            mock.patch.object(reset, "run", self.command),
            mock.patch.object(gpu_settings, "run", self.command),
            mock.patch.object(reset, "detached", lambda work: work()),
            mock.patch.object(reset.gpu_users, "holders", lambda: self.users),
            mock.patch.object(reset.time, "sleep"),
            mock.patch.object(
                gpu_settings.smi, "collect", lambda: {"gpus": {GPU: {LIMIT: self.watts}}}
            ),
            mock.patch.object(reset.kernel_log, "collect", lambda: {"events": list(self.log)}),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def show(self, names):
        return {name: {"ActiveState": "active"} for name in self.active}

    def command(self, argv, timeout=None):
        self.commands.append(" ".join(argv))
        if "stop" in argv:
            self.active.remove(argv[2])
        elif "start" in argv:
            self.active.add(argv[2])
        elif "-pl" in argv:
            self.watts = f"{float(argv[-1]):.2f} W"
        elif "-r" in argv:
            self.assertEqual(self.active, set())
            if self.refusals:
                return Output(255, self.refusals.pop(), "")
            self.watts = "300.00 W"
            self.log.append({"stamp": 6.0})
        return Output(0, "", "")

    def reset(self, gpus=(GPU,), check=False):
        reset.reset(list(gpus), False, [{"gpu": GPU, "serial": None, "signal": "ecc"}], "", check)
        return journal.load().get("health")

    def test_the_node_is_left_as_it_was_and_only_earlier_lines_are_cleared(self):
        record = self.reset()
        self.assertEqual((self.active, self.watts), ({PERSISTENCED, DCGM}, "250.00 W"))
        self.assertEqual(record["cleared"]["until"], {GPU: 5.0})
        self.assertEqual(sorted(record), ["cleared", "repairs"])

    def test_what_a_reset_takes_comes_back_in_the_order_of_a_boot(self):
        mig, tuning = reset.boot_unit.MIG, reset.boot_unit.TUNING
        enabled = mock.patch.object(reset.boot_unit.BootUnit, "_is_enabled", return_value=True)
        with enabled, mock.patch.object(reset.boot_unit, "run", self.command):
            self.reset()
        steps = [each for each in self.commands if "reset-failed" not in each]
        self.assertEqual(
            steps[steps.index(f"nvidia-smi -r -i {GPU}") + 1 :],
            [
                f"systemctl start {PERSISTENCED}",
                mig.script_path,
                f"nvidia-smi -i {GPU} -pl 250",
                tuning.script_path,
                f"systemctl start {DCGM}",
            ],
        )

    def test_imex_lets_go_of_the_gpus_for_the_reset(self):
        self.active.add("nvidia-imex.service")
        self.reset()
        self.assertIn("systemctl stop nvidia-imex.service", self.commands)
        self.assertIn("nvidia-imex.service", self.active)

    def test_a_playbook_that_is_run_twice_resets_once(self):
        self.reset()
        self.assertEqual(len(self.reset()["repairs"]), 1)

    def test_under_a_job_nothing_is_stopped_or_recorded(self):
        self.users = {"4711": "python3"}
        with self.assertRaisesRegex(Failure, "in use"):
            self.reset()
        self.assertEqual((self.active, journal.load().get("health")), ({PERSISTENCED, DCGM}, None))

    def test_a_check_changes_nothing(self):
        self.assertIsNone(self.reset(check=True))

    def test_a_passing_client_is_outlasted(self):
        self.refusals = ["In use by another client"] * 2
        self.assertEqual(self.reset()["repairs"][0]["error"], "")

    def test_a_refusal_is_recorded_and_clears_nothing(self):
        self.refusals = ["GPU 0: Not Supported"]
        record = self.reset()
        self.assertEqual(record["repairs"][0]["error"], "GPU 0: Not Supported")
        self.assertEqual((sorted(record), self.active), (["repairs"], {PERSISTENCED, DCGM}))

    def test_a_daemon_that_will_not_stop_counts_as_a_refusal_and_the_others_run_again(self):
        def must(argv, timeout):
            if argv[2] == PERSISTENCED:
                raise Failure("it hangs")
            self.command(argv)

        with mock.patch.object(gpu_daemons, "must", must):
            self.assertEqual(self.reset()["repairs"][0]["error"], "it hangs")
        self.assertEqual(self.active, {PERSISTENCED, DCGM})

    def test_the_next_run_starts_what_a_killed_one_had_stopped(self):
        killed = mock.patch.object(gpu_daemons, "run", side_effect=Killed)
        with killed, self.assertRaises(Killed):
            self.reset()
        self.assertEqual(self.active, set())
        record = self.reset(gpus=())
        self.assertEqual((self.active, len(record["repairs"])), ({PERSISTENCED, DCGM}, 1))
        self.assertNotIn("stopped_units", record)
