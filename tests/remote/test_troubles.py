"""Full disks, other users of the package manager, and jobs that start at the last moment."""

import errno
import os
import re
import subprocess
import tempfile
import unittest
from unittest import mock

from provisioner.components.packages import actions
from provisioner.packaging.node import apt, base, dnf, rpms
from provisioner.remote import gpu_users, shell
from provisioner.remote.network import Network


class Troubles(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name

    def test_f05_a_full_disk_is_named_by_the_file_that_did_not_fit(self):
        path = os.path.join(self.folder, "journal.json")
        with mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")):
            reply = shell.outcome(lambda: shell.put(path, b"{}"))
        self.assertEqual(reply["msg"], "the node's file system that holds %s is full" % path)
        self.assertEqual(os.listdir(self.folder), [])

    def test_f10_each_of_dpkgs_and_apts_words_for_a_held_lock_is_known(self):
        for words in (
            "dpkg: error: dpkg frontend lock was locked by /usr/bin/python3 process with pid 501",
            "dpkg: error: dpkg frontend lock was locked by another process with pid 501",
            "dpkg: error: dpkg status database is locked by another process",
            "E: Could not get lock /var/cache/apt/archives/lock. It is held by process 7 (apt-get)",
        ):
            self.assertTrue(re.search(apt.Apt.LOCKED, words), words)

    def test_an_update_is_closed_only_while_every_package_is_whole(self):
        record = {"finished": False, "reboot": False, "system": False, "modules": []}
        for is_broken, saved in ((True, []), (False, [mock.call(dict(record, finished=True))])):
            manager, save = mock.Mock(), mock.Mock()
            manager.installed.return_value = [mock.Mock(is_broken=is_broken)]
            node = mock.patch.multiple(
                actions, package_manager=mock.Mock(return_value=manager), detached=lambda f: f()
            )
            with node, mock.patch.multiple(actions.update_record, load=record.copy, save=save):
                actions.close_update(check=False)
            self.assertEqual(save.call_args_list, saved)

    def test_a_held_package_manager_is_waited_for_and_then_named(self):
        for manager, seconds, words in (
            (apt.Apt, 600, "E: Could not get lock. It is held by process 7 (apt-get)"),
            (dnf.Dnf, 90, "metadata already locked by 7"),
        ):
            clock = mock.Mock()
            clock.monotonic.side_effect = lambda clock=clock: 3 * clock.sleep.call_count
            attempt = mock.Mock(return_value=shell.Output(1, "", words))
            with mock.patch.object(base, "time", clock), self.assertRaises(shell.Failure) as raised:
                manager.retry_while_locked(attempt)
            self.assertIn(words, str(raised.exception))
            self.assertAlmostEqual(clock.monotonic(), seconds, delta=3)

    def test_where_plugins_are_off_dnf_is_told_to_load_the_guard_and_no_other(self):
        settings = os.path.join(self.folder, "dnf.conf")
        shell.put(settings, b"[main]\nplugins=0\npluginpath=/opt/plugins\n")
        manager = dnf.Dnf(self.folder, Network({}))
        with mock.patch.object(rpms, "_DNF_CONF", settings):
            manager.guard_changes("true")
        wanted = ["--setopt=plugins=1", "--setopt=pluginpath=%s/guard" % self.folder]
        self.assertEqual(manager._command()[-2:], wanted)

    def test_f14_the_lists_of_a_mirror_that_is_not_mounted_are_passed_over(self):
        lists, own = os.path.join(self.folder, "lists/"), os.path.join(self.folder, "own")
        os.mkdir(lists)
        os.mkdir(own)
        os.symlink("/no/such/mirror", lists + "mirror_Packages")
        shell.put(lists + "other_Packages", b"")
        with mock.patch.multiple(apt, LISTS=lists, SOURCES=lists + "none"):
            apt.Apt(own, Network({})).isolate([], with_own=True)
        self.assertEqual(sorted(os.listdir(own + "/lists")), ["other_Packages", "partial"])

    def test_a_transactions_failure_says_whether_any_package_had_changed(self):
        old, new = (
            [base.Installed(*row)] for row in (("hi", "a", "all", "1"), ("ii", "a", "all", "2"))
        )
        unheld = [old[0]._replace(status="ii")]
        busy = shell.Failure("the GPUs are in use", shell.GPUS_IN_USE)
        for error, after, kind in (
            (shell.Failure("the lock was held"), unheld, shell.UNTOUCHED),
            (OSError(errno.ENOSPC, "full"), old, shell.UNTOUCHED),
            (busy, old, shell.GPUS_IN_USE),
            (busy, new, ""),
            (shell.Failure("a script failed"), new, ""),
        ):
            manager = mock.Mock()
            manager().installed.side_effect = [old, after]
            with mock.patch.object(actions, "package_manager", manager), self.assertRaises(
                shell.Failure
            ) as raised:
                actions._saying_if_untouched(mock.Mock(side_effect=error))
            self.assertEqual(raised.exception.kind, kind)

    def test_an_idle_test_that_starts_late_leaves_its_folder_empty(self):
        never_started = mock.patch.object(gpu_users.threading, "Thread")
        with never_started as thread, gpu_users.idle_test(self.folder):
            os.unlink(os.path.join(self.folder, "verdict"))
        # This ends its loop, should it have made the file again.
        with mock.patch.object(gpu_users.os, "unlink", side_effect=OSError):
            thread.call_args[1]["target"]()
        self.assertEqual(os.listdir(self.folder), [])

    def test_the_idle_test_is_answered_afresh_each_time(self):
        users = [{"7": "nvidia-persiste"}, {"7": "nvidia-persiste", "8": "python3"}]
        patch = mock.patch.object(gpu_users, "holders", side_effect=users)
        with patch, self.assertRaises(shell.Failure) as raised, gpu_users.idle_test(
            self.folder
        ) as command:
            self.assertEqual([subprocess.call(command, shell=True) for _ in users], [0, 1])
            raise shell.Failure("apt-get failed")
        self.assertEqual(str(raised.exception), "the GPUs are in use (python3)")
        self.assertEqual(raised.exception.kind, shell.GPUS_IN_USE)
