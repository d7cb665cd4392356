"""The actions of `mig` and `tuning`. Plain unittest, since these also run under Python 3.6."""

import os
import tempfile
import unittest
from unittest import mock

from provisioner.components.mig.actions import partition
from provisioner.components.tuning.actions import tune
from provisioner.remote import boot_unit, gpu_daemons, journal, units
from provisioner.remote.shell import Failure, Output

GPU = "0000:17:00.0"
DCGM, NVSM = "nvidia-dcgm.service", "nvsm.service"
HALVES, WHOLE = {"3g.40gb": 2}, {"7g.80gb": 1}


class OnANode(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        self.commands = []
        self.answer = Output(0, "", "")
        self.patch(journal, FOLDER=self.folder)
        self.patch(boot_unit, UNITS=self.folder, SCRIPTS=self.folder)
        self.patch(units, must=mock.Mock())

    def patch(self, module, **values):
        patch = mock.patch.multiple(module, **values)
        patch.start()
        self.addCleanup(patch.stop)

    def command(self, argv, timeout):
        self.commands.append(argv[-1])
        return self.answer


class Partition(OnANode):
    def setUp(self):
        super().setUp()
        self.users = {}
        reading = {"gpus": {GPU: {"layout": HALVES, "is_pending_on": True}}, "error": ""}
        self.patch(partition.gpu_users, holders=lambda: self.users)
        self.patch(
            partition,
            run=self.command,
            read_gpus=lambda: reading,
            detached=lambda work: work(),
        )
        self.active, self.restarted = {DCGM, NVSM}, []
        self.patch(partition.gpu_settings.smi, collect=dict)
        self.patch(gpu_daemons, run=self.systemctl, must=self.systemctl, show=self.show)

    def show(self, names):
        return {name: {"ActiveState": "active"} for name in self.active}

    def systemctl(self, argv, timeout=None):
        if argv[1] == "stop":
            self.active.remove(argv[2])
        elif argv[1] == "start":
            self.active.add(argv[2])
        elif argv[1] == "try-restart":
            self.restarted.append(argv[2])

    def command(self, argv, timeout):
        self.assertEqual(self.active, set())
        return super().command(argv, timeout)

    def partition(self, layout, check=False):
        instances = [{"profile": name, "start": 0, "compute_instances": []} for name in layout]
        target = {"gpu": GPU, "layout": layout, "found": HALVES, "instances": instances}
        return partition.partition([dict(target, is_ours=True)], True, check)

    def test_under_a_job_nothing_is_destroyed_or_written(self):
        self.users = {"4711": "python3"}
        with self.assertRaisesRegex(Failure, "in use"):
            self.partition(WHOLE)
        self.assertEqual((self.commands, os.listdir(self.folder)), ([], []))

    def test_a_gpu_that_has_its_layout_by_now_is_not_touched(self):
        self.partition(HALVES)
        self.assertEqual(self.commands, [])

    def test_slurmd_is_told_of_a_new_layout_and_of_nothing_else(self):
        self.partition(HALVES)
        self.assertEqual(self.restarted, [])
        self.partition(WHOLE)
        self.assertEqual(self.restarted, ["slurmd.service"])

    def test_a_check_changes_nothing(self):
        self.assertTrue(self.partition(WHOLE, check=True)["changed"])
        self.assertEqual((self.commands, os.listdir(self.folder)), ([], []))

    def test_it_stops_where_the_driver_refuses_and_knows_what_was_there(self):
        self.answer = Output(19, "Failed to destroy compute instances: In use by another", "")
        with self.assertRaisesRegex(Failure, "In use by another"):
            self.partition(WHOLE)
        self.assertEqual(self.commands, ["-dci"])
        self.assertEqual(partition.record.load()[GPU]["before"], HALVES)
        self.assertEqual(self.active, {DCGM, NVSM})

    def test_the_monitors_are_stopped_for_the_change_and_run_afterwards(self):
        self.partition(WHOLE)
        self.assertEqual((self.commands[:2], self.active), (["-dci", "-dgi"], {DCGM, NVSM}))
        self.assertNotIn("mig", journal.load())

    def test_the_next_run_starts_the_monitors_that_a_killed_one_had_stopped(self):
        killed = mock.patch.object(gpu_daemons, "run", side_effect=SystemExit)
        with killed, self.assertRaises(SystemExit):
            self.partition(WHOLE)
        self.assertEqual((self.active, partition.record.STOPPED.owed()), (set(), [DCGM, NVSM]))
        self.assertNotIn("health", journal.load())
        partition.partition([], False, False)
        self.assertEqual((self.active, partition.record.STOPPED.owed()), ({DCGM, NVSM}, []))


class Tune(OnANode):
    def setUp(self):
        super().setUp()
        reading = {"gpus": {GPU: {"power_limit": "300"}}}
        self.patch(tune, run=self.command, read_gpus=lambda: reading)

    def test_a_command_that_succeeds_without_effect_fails_with_its_words(self):
        self.answer = Output(0, "Treating as warning and moving on.", "")
        value = {"gpu": GPU, "setting": "power_limit", "value": "250", "found": "300"}
        with self.assertRaisesRegex(Failure, "had no effect: Treating as warning"):
            tune.tune([dict(value, is_ours=True)], False)

    def test_a_damaged_record_is_named(self):
        journal.save_document(tune.record.FILE, {"version": 1, "settings": {"ecc": {GPU: 1}}})
        with self.assertRaisesRegex(Failure, "gpu-tuning.json is damaged"):
            tune.tune([], False)
