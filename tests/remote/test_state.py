"""The journal, the lock and file writes, in a temporary folder."""

import fcntl
import os
import tempfile
import time
import unittest
from unittest import mock

from provisioner.components.host import probe as host
from provisioner.remote import circumstances, files, journal, lease, session, shell


def holder(token):
    return {"token": token, "owner": token}


class State(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        for module, name in ((journal, "FOLDER"), (lease, "WORKING")):
            patch = mock.patch.object(module, name, os.path.join(self.folder, name))
            patch.start()
            self.addCleanup(patch.stop)

    def later(self, seconds):
        wall, uptime = time.time() + seconds, time.monotonic() + seconds
        return mock.patch.multiple(time, time=lambda: wall, monotonic=lambda: uptime)

    def test_the_journal_is_bounded_and_keeps_the_holds(self):
        with journal.editing() as record:
            record.update(holds=["a"], entries=[{"run": "old"}] * journal.MAX_ENTRIES)
        journal.begin({"run": "new"})
        journal.finish("new", "done")
        record = journal.load()
        self.assertEqual((len(record["entries"]), record["holds"]), (journal.MAX_ENTRIES, ["a"]))
        self.assertEqual(record["entries"][-1]["outcome"], "done")

    def test_a_reboot_that_its_run_never_saw_the_end_of_counts_once_it_has_happened(self):
        def failed():
            return [attempt["finding"] for attempt in host.state()["failed_disruptions"]]

        attempt = {"role": "reboot", "finding": "driver.not_loaded", "situation": "", "when": ""}
        with mock.patch.object(lease, "renew"):
            session.begin({"run": "lost"}, 0, [attempt])
            self.assertEqual(failed(), [])
            with mock.patch.object(circumstances, "boot_id", return_value="another"):
                session.finish("a later run")
                self.assertEqual(failed(), ["driver.not_loaded"])
                session.finish("lost")
                self.assertEqual(failed(), [])

    def test_a_newer_or_damaged_journal_is_not_overwritten(self):
        path = os.path.join(journal.FOLDER, "journal.json")
        for data, words in (
            (b'{"version": 2}', "newer"),
            (b"{", "damaged"),
            (b'{"version": 1}', "damaged"),
        ):
            shell.put(path, data)
            self.assertRaisesRegex(shell.Failure, words, journal.begin, {"run": "r"})
            self.assertEqual(shell.read_bytes(path), data)

    def test_a_lock_excludes_others_until_it_expires(self):
        self.assertTrue(lease.take(holder("a")))
        self.assertFalse(lease.take(holder("b")))
        lease.release("b")
        self.assertEqual(lease.current()["owner"], "a")
        lease.renew("a", 1800)
        lease.renew("a")
        # A reboot of fifteen minutes: the time starts again at the boot.
        booted = mock.Mock(st_mtime=time.time() + 900)
        with mock.patch.object(lease, "_boot_id"), mock.patch("os.stat", return_value=booted):
            for seconds, is_held in ((895, True), (905, False)):
                with self.later(lease.SECONDS + seconds):
                    self.assertEqual(lease._remaining(lease._load()) > 0, is_held)
        with self.later(lease.SECONDS + 5):
            self.assertTrue(lease.take(holder("b")))
        self.assertRaisesRegex(shell.Failure, "another run", lease.renew, "a")

    def test_a_lock_with_a_damaged_option_is_called_damaged(self):
        lock = dict(holder("a"), version=1, expires=1)
        for option in ({"reboots_from": "abc"}, {"renewed": "x"}, {"renewed": {"boot_id": ""}}):
            journal.save_document("lock.json", dict(lock, **option))
            self.assertRaisesRegex(shell.Failure, "lock.json is damaged", lease.current)

    def test_work_that_still_runs_keeps_the_lock_in_force(self):
        lease.take(holder("dead"))
        with open(lease.WORKING, "w") as guard, self.later(10000):
            fcntl.flock(guard, fcntl.LOCK_EX)
            self.assertFalse(lease.take(holder("b"), replaces="dead"))
        self.assertTrue(lease.take(holder("b"), replaces="dead"))

    def test_an_edit_keeps_mode_and_links_and_yields_to_another_writer(self):
        real, link = os.path.join(self.folder, "real"), os.path.join(self.folder, "link")
        shell.put(real, b"old", 0o640)
        os.symlink(real, link)
        self.assertRaisesRegex(shell.Failure, "changed while", files.swap, link, b"older", b"new")
        self.assertTrue(files.swap(link, b"old", b"new"))
        self.assertEqual((shell.read(real), os.stat(real).st_mode & 0o777), ("new", 0o640))
        backup = journal.FOLDER + "/backups" + link
        self.assertEqual((shell.read(backup), os.stat(backup).st_mode & 0o777), ("old", 0o600))

    def test_an_edit_keeps_extended_attributes_as_selinux_labels_are(self):
        path = os.path.join(self.folder, "labelled")
        shell.put(path, b"old")
        os.setxattr(path, "user.label", b"container_config_t")
        shell.put(path, b"new")
        self.assertEqual(os.getxattr(path, "user.label"), b"container_config_t")

    def restorecon(self, ending=""):
        """Puts one on PATH that notes the existing paths that it is given. Returns their reader."""
        program, log = os.path.join(self.folder, "restorecon"), os.path.join(self.folder, "log")
        with open(program, "w") as handle:
            handle.write(f'#!/bin/sh\nfor p; do [ -e "$p" ] && echo "$p"; done >> {log}\n{ending}')
        os.chmod(program, 0o755)
        patch = mock.patch.dict(os.environ, PATH=self.folder)
        patch.start()
        self.addCleanup(patch.stop)
        return lambda: (shell.read(log) or "").replace(os.path.realpath(self.folder), "").split()

    def test_new_folders_and_files_get_their_selinux_labels_and_old_ones_keep_theirs(self):
        labelled = self.restorecon()
        os.mkdir(os.path.join(self.folder, "etc"))
        path = os.path.join(self.folder, "etc/crio/crio.conf.d/99-nvidia.conf")
        shell.put(path, b"new")
        created = ["/etc/crio", "/etc/crio/crio.conf.d", "/etc/crio/crio.conf.d/99-nvidia.conf"]
        self.assertEqual(labelled(), created)
        shell.put(path, b"edited")
        shell.put(path, None)
        self.assertEqual(labelled(), created)

    def test_the_journals_folder_is_labelled_and_private(self):
        labelled = self.restorecon()
        journal.begin({"run": "r"})
        self.assertEqual(labelled(), ["/FOLDER", "/FOLDER/journal.json"])
        self.assertEqual(os.stat(journal.FOLDER).st_mode & 0o777, 0o700)

    def test_a_file_is_written_where_restorecon_fails_or_is_missing(self):
        self.restorecon("exit 255")
        self.assertTrue(shell.put(os.path.join(self.folder, "a/file"), b"text"))
        os.unlink(os.path.join(self.folder, "restorecon"))
        self.assertTrue(shell.put(os.path.join(self.folder, "b/file"), b"text"))
