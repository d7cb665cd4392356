"""The actions of `mig` and `tuning`. Plain unittest, since these also run under Python 3.6."""

import contextlib
import os
import tempfile
import unittest
from unittest import mock

from provisioner.components.mig.actions import partition
from provisioner.components.tuning.actions import tune
from provisioner.remote import boot_unit, journal
from provisioner.remote.shell import Failure, Output

GPU = "0000:17:00.0"
HALVES, WHOLE = {"3g.40gb": 2}, {"7g.80gb": 1}


class OnANode(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        self.commands = []
        self.answer = Output(0, "", "")
        self.patch(journal, FOLDER=self.folder)
        self.patch(boot_unit, UNITS=self.folder, SCRIPTS=self.folder, must=mock.Mock())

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
            monitors_stopped=contextlib.ExitStack,
        )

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

    def test_a_check_changes_nothing(self):
        self.assertTrue(self.partition(WHOLE, check=True)["changed"])
        self.assertEqual((self.commands, os.listdir(self.folder)), ([], []))

    def test_it_stops_where_the_driver_refuses_and_knows_what_was_there(self):
        self.answer = Output(19, "Failed to destroy compute instances: In use by another", "")
        with self.assertRaisesRegex(Failure, "In use by another"):
            self.partition(WHOLE)
        self.assertEqual(self.commands, ["-dci"])
        self.assertEqual(partition.record.load()[GPU]["before"], HALVES)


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
