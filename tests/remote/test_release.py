"""What `release` finds and removes, under a temporary root."""

import json
import os
import shutil
import tempfile
import unittest
from unittest import mock

from provisioner.components.automatic_updates import probe as guard
from provisioner.components.boot.probe import command_line, initramfs
from provisioner.components.fabric_manager import probe as fabric
from provisioner.components.kernel import actions as kernel
from provisioner.components.pins import actions as pins
from provisioner.components.release.actions import file_search, release_plan, removal, survey
from provisioner.components.tuning.actions import record as tuning
from provisioner.packaging.node.base import Installed
from provisioner.remote import (
    circumstances,
    created_files,
    filesystem,
    journal,
    lease,
    released,
    session,
    shell,
)
from provisioner.remote.boot_unit import TUNING

STATE = "/var/lib/provisioner"
SOURCE = "/etc/apt/sources.list.d/provisioner-cuda.sources"
KEY = "/etc/apt/keyrings/provisioner-cuda.gpg"
NOUVEAU = "/etc/modprobe.d/provisioner-nouveau.conf"
LINK = "/etc/systemd/system/nvidia-persistenced.service.wants/" + TUNING.unit
SIGNING = "/etc/dkms/framework.conf.d/provisioner.conf"
FLEET_KEY = "/etc/dkms/provisioner/mok.key"
LIMITS = {"power_limit": {"0000:17:00.0": {"value": "250", "before": "300"}}}
OURS = {
    SOURCE: "Types: deb\nURIs: file:/cuda\nSuites: /\nSigned-By: " + KEY + "\n",
    KEY: "a key",
    NOUVEAU: "# Managed by provisioner.\nblacklist nouveau\n",
    TUNING.unit_path: TUNING.unit_text(),
    TUNING.script_path: tuning.script(LIMITS),
    SIGNING: 'mok_signing_key="' + FLEET_KEY + '"\n',
    FLEET_KEY: "a key",
    STATE + "/gpu-tuning.json": json.dumps({"version": 1, "settings": LIMITS}),
    STATE + "/backups/etc/containerd/config.toml": "version = 2\n",
    "/etc/modprobe.d/.provisioner-k1lled_x": "half a file",
    "/var/log/provisioner/packages.log": "",
    "/run/provisioner.reboot": "",
}
OTHERS = {"/etc/containerd/config.toml": "[runtimes.runc]\n", "/lib/modules/6.8/modules.dep": ""}
FABRIC_CONFIG = "/usr/share/nvidia/nvswitch/fabricmanager.cfg"
DROP_IN = "/etc/containerd/conf.d/99-nvidia.toml"
CRIO = "/etc/crio/crio.conf.d/99-nvidia.toml"
DOCKER = "/etc/docker/daemon.json"
HANDLER = 'version = 3\n\n[runtimes.nvidia]\npath = "/usr/bin/nvidia-container-runtime"\n'
DOCKERS_HANDLER = json.dumps(
    {"runtimes": {"nvidia": {"path": "/usr/bin/nvidia-container-runtime"}}}
)
COMPATIBILITY = os.path.join(os.path.dirname(__file__), "../compatibility/d3f59af")


class Killed(BaseException):
    pass


class Release(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = folder.name
        manager = mock.Mock(installed=self.installed, mark=self.mark, owner=lambda path: "")
        self.steps_left = None  # the changes after which the process dies
        self.broken = []
        for target, name, value in (
            (filesystem, "ROOT", self.root),
            (fabric, "config_path", lambda: FABRIC_CONFIG),
            (journal, "FOLDER", self.root + STATE),
            (lease, "WORKING", self.root + "/run/provisioner.lock"),
            (command_line, "REMOVED", self.root + "/run/provisioner-arguments-removed"),
            (kernel, "REMOVED", self.root + "/run/provisioner-arguments-removed"),
            (command_line, "loader", lambda: "grubby"),
            (command_line, "configured", lambda release: self.arguments),
            (kernel, "must", self.mortal(self.grubby)),
            (removal, "upcoming", lambda: "6.8"),
            (initramfs, "listing_of", lambda release: self.image),
            (removal, "build_image", self.mortal(self.build_image)),
            (removal, "space", mock.Mock()),
            (shell, "restore_labels", lambda *paths: None),
            (os, "fsync", lambda descriptor: None),
            *((each, "detached", lambda work: work()) for each in (removal, kernel)),
            *(
                (each, "package_manager", lambda: manager)
                for each in (survey, release_plan, pins, file_search)
            ),
        ):
            self.patch(target, name, value)
        self.make_bare()

    def patch(self, target, name, value):
        patch = mock.patch.object(target, name, value)
        patch.start()
        self.addCleanup(patch.stop)

    def mortal(self, function):
        def call(*arguments, **options):
            if self.steps_left == 0:
                raise Killed
            if self.steps_left:
                self.steps_left -= 1
            return function(*arguments, **options)

        return call

    def installed(self):
        held = [Installed("hi", name, "all", "1") for name in self.held]
        return held + [Installed("iU", name, "all", "1") for name in self.broken]

    def mark(self, names, held):
        self.mortal(self.held.difference_update)(names)

    def grubby(self, argv, seconds):
        gone = argv[2].partition("=")[2].split()
        self.arguments = [word for word in self.arguments if word not in gone]

    def build_image(self, release):
        self.image = "\n".join(path[1:] for path in self.files())

    def write(self, path, text):
        os.makedirs(os.path.dirname(self.root + path), exist_ok=True)
        with open(self.root + path, "a") as file:
            file.write(text)

    def files(self):
        found = [os.path.join(top, name) for top, _, names in os.walk(self.root) for name in names]
        return {path[len(self.root) :] for path in found}

    def make_bare(self):
        shutil.rmtree(self.root)
        self.held, self.arguments, self.image = {"bash"}, ["quiet"], ""
        for path, text in OTHERS.items():
            self.write(path, text)

    def provision(self, **record):
        for path, text in {**OURS, **guard.texts(["driver"])}.items():
            self.write(path, text)
        os.makedirs(os.path.dirname(self.root + LINK))
        os.symlink(TUNING.unit_path, self.root + LINK)
        self.held.add("driver")
        self.arguments.append("pci=realloc")
        self.build_image("6.8")
        with journal.editing() as stored:
            stored.update(holds=["driver"], arguments={"args": ["pci=realloc"], "iommu": []})
            stored.update(record)

    def configure_runtime(self, path, added):
        old = shell.read_bytes(self.root + path)
        created_files.note_write(path, old, (old or b"") + added.encode())
        self.write(path, added)

    def journal_as_the_first_release(self, path, text):
        diff = [path + ":", *("+ " + line for line in text.splitlines() if line)]
        with journal.editing() as stored:
            stored["entries"].append({"outcome": "done", "changes": [{"diff": diff}]})

    def survey(self, purge):
        return survey.survey(purge)["survey"]

    def release(self, purge, shown=None, token="run"):
        found = self.survey(purge)
        replaces = (found["lock"] or {}).get("token")
        holder = {"token": token, "owner": "ana"}
        return removal.release(holder, replaces, purge, shown or found["removes"])["obstacle"]

    def stays(self):
        found = self.survey(True)["stays"]
        return {item["name"].replace(self.root, ""): item["reason"] for item in found}

    def assert_purged(self):
        self.assertEqual(self.files(), set(OTHERS))
        self.assertEqual([top for top, _, _ in os.walk(self.root) if "provisioner" in top], [])
        self.assertEqual((self.held, self.arguments), ({"bash"}, ["quiet"]))
        self.assertNotIn("modprobe.d", self.image)

    def test_a_plain_release_takes_our_holds_guard_and_journal_and_nothing_that_a_boot_reads(self):
        self.provision()
        self.assertIsNone(self.release(False))
        self.assertEqual(self.files(), {*OURS, *OTHERS, LINK, STATE + "/released.json"})
        self.assertEqual((self.held, self.arguments), ({"bash"}, ["quiet", "pci=realloc"]))
        self.assertEqual(self.survey(False)["removes"], [])

    def test_a_purge_removes_what_it_showed_and_no_more(self):
        self.provision()
        before, found = self.files(), self.survey(True)
        self.release(True)
        self.assert_purged()
        shown = {item["name"].replace(self.root, "") for item in found["removes"]}
        self.assertLessEqual(before - self.files(), shown)
        for words in ("nouveau", "power limit", "Secure Boot", "lacks pci=realloc"):
            self.assertIn(words, " ".join(found["afterwards"]))

    def test_a_purge_follows_a_plain_release(self):
        self.provision()
        self.release(False)
        self.release(True)
        self.assert_purged()

    def test_a_runtimes_file_that_we_created_goes_and_the_lack_of_its_handler_is_foretold(self):
        for path in (DROP_IN, CRIO, DOCKER):
            self.make_bare()
            self.provision()
            self.configure_runtime(path, HANDLER)
            self.configure_runtime(path, 'default_runtime_name = "nvidia"\n')
            self.assertNotIn(path, self.stays())
            self.assertIn("lacks the nvidia handler", " ".join(self.survey(True)["afterwards"]))
            self.release(True)
            self.assert_purged()

    def test_a_runtimes_file_is_still_ours_after_a_release_and_an_adoption(self):
        self.configure_runtime(DROP_IN, HANDLER)
        self.write(CRIO, HANDLER)
        self.journal_as_the_first_release(CRIO, HANDLER)
        self.release(False)
        self.assertLessEqual({DROP_IN, CRIO}, self.files())
        self.assertEqual(self.stays().keys() & {DROP_IN, CRIO}, set())
        released.take_back()
        self.release(True)
        self.assert_purged()

    def test_a_runtimes_file_stays_if_it_is_not_wholly_ours_or_its_removal_would_disrupt(self):
        k0s = "/etc/k0s/containerd.d/nvidia.toml"
        self.configure_runtime(k0s, HANDLER)
        self.configure_runtime(DROP_IN, HANDLER)
        self.write(DROP_IN, "# Ana's\n")
        self.configure_runtime(DROP_IN, "enable_cdi = true\n")
        self.write(CRIO, HANDLER)
        self.configure_runtime(CRIO, 'default_runtime = "nvidia"\n')
        stays = self.stays()
        self.assertIn("k0s restarts containerd", stays[k0s])
        self.assertIn("someone else has changed it", stays[DROP_IN])
        self.assertIn("no record of creating it", stays[CRIO])
        self.assertNotIn("handler", " ".join(self.survey(True)["afterwards"]))
        self.release(True)
        self.assertEqual(self.files(), {k0s, DROP_IN, CRIO, *OTHERS})

    def test_a_runtimes_file_stays_if_the_runtime_would_not_start_without_it(self):
        for path, other, line in (
            (DROP_IN, "/etc/containerd/config.toml", "default_runtime_name = 'nvidia'"),
            (DROP_IN, "/etc/containerd/config.toml", 'imports = ["conf.d/99-nvidia.toml"]'),
            (DROP_IN, "/etc/containerd/conf.d/zz.toml", '[runtimes."nvidia".options]'),
            (CRIO, "/etc/crio/crio.conf.d/10-site.conf", 'default_runtime = "nvidia"'),
            (DOCKER, "/etc/systemd/system/docker.service.d/a.conf", "--default-runtime nvidia"),
        ):
            self.make_bare()
            self.configure_runtime(path, HANDLER)
            self.write(other, "# " + line + "\n")
            self.assertNotIn(path, self.stays())
            self.write(other, line + "\n")
            self.assertIn(other + " relies on it", self.stays()[path])

    def test_the_first_releases_entries_and_backups_show_which_runtimes_files_it_created(self):
        for path, text, backup, is_ours in (
            (DROP_IN, HANDLER, None, True),
            (DROP_IN, HANDLER, "version = 3\n", True),
            (DROP_IN, HANDLER, "", False),
            (DROP_IN, HANDLER + "debug = true\n", None, False),
            (DOCKER, DOCKERS_HANDLER, None, True),
            (DOCKER, DOCKERS_HANDLER, "{}", False),
            (DOCKER, DOCKERS_HANDLER[:-1] + ', "log-opts": {}}', None, False),
        ):
            self.make_bare()
            self.write(path, text)
            self.journal_as_the_first_release(path, HANDLER)
            if backup is not None:
                self.write(STATE + "/backups" + path, backup)
            self.release(True)
            self.assertEqual(path not in self.files(), is_ours, (text, backup))

    def test_the_folder_of_fabric_managers_socket_is_made_for_as_long_as_its_file_names_it(self):
        self.write(fabric.SOCKET_FOLDER, "d /run/fabric\n")
        self.assertNotIn(fabric.SOCKET_FOLDER, self.stays())
        self.write(FABRIC_CONFIG, fabric.SOCKET + "=/run/fabric/socket\n")
        self.assertIn(FABRIC_CONFIG, self.stays()[fabric.SOCKET_FOLDER])

    def test_the_loss_of_what_others_files_held_before_us_is_foretold(self):
        node_list = {"path": "/etc/nvidia-imex/nodes_config.cfg", "text": "10.0.0.1\n10.0.0.2\n"}
        self.provision(imex={"node_list": node_list, "settings": {"SERVER_PORT": "5", "A": None}})
        said = " ".join(self.survey(False)["afterwards"])
        self.assertIn("IMEX had SERVER_PORT=5 and the nodes 10.0.0.1, 10.0.0.2", said)
        self.assertNotIn("backups", said)
        self.assertIn("backups", " ".join(self.survey(True)["afterwards"]))

    def test_grubs_drop_in_is_warned_of_even_if_the_journal_was_lost(self):
        self.write(command_line.DROP_IN, command_line.drop_in(["iommu=pt"]))
        self.assertIn("the kernel lacks", " ".join(self.survey(True)["afterwards"]))

    def test_a_node_that_was_never_touched_has_nothing_to_remove(self):
        for purge in (False, True):
            found = self.survey(purge)
            self.assertEqual((found["removes"], found["stays"]), ([], []))
        self.assertFalse(os.path.exists(self.root + "/var"))

    def test_the_journals_of_the_first_release_are_released(self):
        for name in ("ubuntu-holds-and-arguments-unwanted", "rocky-converged"):
            self.make_bare()
            text = shell.read(os.path.join(COMPATIBILITY, "nodes", name, "journal.json"))
            self.write(STATE + "/journal.json", text)
            self.held.update(json.loads(text)["holds"])
            self.arguments += json.loads(text).get("arguments", {}).get("args", [])
            self.assertGreater(len(self.held), 1)
            self.assertIsNone(self.release(True))
            self.assert_purged()

    def test_a_release_that_is_killed_at_any_point_is_finished_by_the_next(self):
        for name in ("unlink", "rmdir", "replace"):
            self.patch(os, name, self.mortal(getattr(os, name)))
        for steps in range(100):
            self.make_bare()
            self.provision()
            self.steps_left = steps
            try:
                self.release(True)
                break
            except Killed:
                pass
            finally:
                self.steps_left = None
            is_whole = self.files() >= set(OURS) and "driver" in self.held
            is_purged = not any(STATE not in path for path in self.files() - set(OTHERS))
            self.assertTrue(is_whole or is_purged or released.load(), "remediate would repair it")
            self.assertTrue(LINK not in self.files() or TUNING.script_path in self.files())
            self.assertTrue(SIGNING not in self.files() or FLEET_KEY in self.files())
            self.assertIsNone(self.release(True, token="the next"))
            self.assert_purged()
        self.assertTrue(25 < steps < 99, steps)

    def test_an_edited_file_stays_with_all_that_it_needs(self):
        self.provision()
        self.write(SOURCE, "Architectures: amd64\n")
        self.write(TUNING.script_path, "nvidia-smi -lgc 1410\n")
        self.write(NOUVEAU, "blacklist floppy\n")
        stays = self.stays()
        self.assertIn("edited", stays[SOURCE])
        self.assertIn("relies on it", stays[KEY])
        self.assertIn("belongs with", stays[LINK])
        until_purge = {item["name"]: item["reason"] for item in self.survey(False)["stays"]}
        self.assertEqual(until_purge[self.root + SOURCE], stays[SOURCE])
        self.assertEqual(until_purge[self.root + SIGNING], file_search.UNTIL_PURGE)
        self.assertNotIn("nouveau", " ".join(self.survey(True)["afterwards"]))
        self.release(True)
        kept = {SOURCE, KEY, NOUVEAU, LINK, TUNING.unit_path, TUNING.script_path}
        self.assertEqual(self.files(), kept | set(OTHERS))
        self.assertEqual(self.survey(True)["removes"], [])

    def test_what_others_rely_on_stays(self):
        self.provision()
        self.write("/etc/dkms/zfs.conf", "mok_signing_key=" + FLEET_KEY)
        self.write("/etc/systemd/system/job.service", "[Unit]\nRequires=" + TUNING.unit)
        self.write("/etc/apt/sources.list", "# deb [signed-by=" + KEY + "] file:/old /")
        self.release(True)
        self.assertLessEqual({FLEET_KEY, SIGNING, TUNING.unit_path}, self.files())
        self.assertNotIn(KEY, self.files())

    def test_no_link_is_followed_and_no_strangers_file_is_removed(self):
        self.provision()
        strangers = {
            "/srv/data/results",
            "/etc/modprobe.d/provisioner-mine.conf",
            STATE + "/journal.json.old",
            STATE + "/backups/var/lib/dkms/mok.key.2026-01-02T03:04:05Z",
        }
        for path in strangers:
            self.write(path, "")
        os.symlink(self.root + "/srv/data", self.root + STATE + "/backups/data")
        os.unlink(self.root + NOUVEAU)
        os.symlink(self.root + "/srv/data/results", self.root + NOUVEAU)
        self.assertLessEqual(strangers - {"/srv/data/results"}, set(self.stays()))
        self.release(True)
        self.assertEqual(self.files(), {*strangers, NOUVEAU, *OTHERS})

    def test_a_node_that_has_changed_since_it_was_shown_is_left_alone(self):
        self.provision()
        shown = self.survey(True)["removes"]
        self.write("/etc/tmpfiles.d/provisioner-fabric.conf", "d /run/fabric\n")
        before = self.files()
        self.assertIn("provisioner-fabric.conf", self.release(True, shown))
        self.assertEqual((self.files(), self.held), (before, {"bash", "driver"}))

    def test_a_node_that_still_needs_its_journal_is_refused(self):
        stopped = {"stopped_units": {"boot_id": circumstances.boot_id(), "units": ["dcgm"]}}
        self.broken = ["half"]
        for record, cure in (
            ({"paused": {"owner": "ana", "reason": "a demo"}}, "resume"),
            ({"turn": {"run": "another"}}, "apply"),
            ({"disrupted": True}, "apply"),
            ({"transaction": ["a=1"]}, "apply"),
            ({"owed_packages": ["a=1"]}, "apply"),
            ({"update": {"version": 1, "finished": False}}, "apply"),
            ({"entries": [{"outcome": "started"}]}, "apply"),
            ({"mig": stopped}, "apply"),
        ):
            self.make_bare()
            self.provision(**record)
            before = self.files()
            self.assertIn("`provisioner " + cure, self.survey(True)["obstacle"])
            self.assertIn("`provisioner " + cure, self.release(True))
            self.assertEqual((self.files(), self.held), (before, {"bash", "driver"}))

    def test_a_lock_that_was_taken_since_the_survey_is_respected(self):
        self.provision()
        shown = self.survey(True)["removes"]
        lease.take({"token": "another", "owner": "bo"})
        reply = removal.release({"token": "run", "owner": "ana"}, None, True, shown)
        self.assertEqual(reply["obstacle"], removal.JUST_TAKEN)
        self.assertTrue(lease.is_held_by("another") and "driver" in self.held)

    def test_a_look_leaves_a_node_released_and_a_pass_takes_it_back_with_our_arguments(self):
        self.provision()
        self.release(False)
        session.unlock("a timer", returned=False, gpus=["0000:17:00.0"])
        session.roll_call(remember={"gpu02": {}})
        self.assertNotIn(STATE + "/journal.json", self.files())
        lease.take({"token": "apply", "owner": "ana"})
        session.begin({"run": "apply"}, 0)
        self.assertIsNone(released.load())
        self.assertEqual(command_line.added_arguments()["args"], ["pci=realloc"])

    def test_an_adoption_without_a_pass_knows_our_arguments_and_respects_a_lock(self):
        self.provision()
        self.release(False)
        lease.take({"token": "a purge", "owner": "bo"})
        with self.assertRaisesRegex(shell.Failure, "stays released"):
            session.unlock("apply", returned=False, adopt=True)
        self.assertTrue(released.load() and not journal.exists())
        lease.release("a purge")
        session.unlock("apply", returned=False, adopt=True)
        self.assertIsNone(released.load())
        self.assertEqual(command_line.added_arguments()["args"], ["pci=realloc"])

    def test_history_has_who_released_the_node_until_it_is_purged(self):
        self.provision()
        self.assertEqual(session.history(), {"entries": [], "has_journal": True, "released": None})
        self.patch(journal, "now", lambda: "2027-01-02T03:04:05Z")
        self.release(False)
        note = {"owner": "ana", "when": "2027-01-02T03:04:05Z"}
        self.assertEqual(session.history()["released"], note)
        self.release(True)
        self.assertEqual(session.history(), {"entries": [], "has_journal": False, "released": None})

    def test_grubbys_file_is_named_as_staying_only_where_there_is_grubby(self):
        self.provision()
        self.write("/etc/kernel/cmdline", "quiet pci=realloc\n")
        self.assertIn("it is grubby's", self.stays()["/etc/kernel/cmdline"])
        self.patch(command_line, "loader", lambda: "grub")
        self.assertNotIn("/etc/kernel/cmdline", self.stays())

    def test_the_fleets_private_key_is_said_to_stay_where_an_old_dkms_has_it(self):
        for path in ("/var/lib/dkms/mok.key", "/var/lib/shim-signed/mok/MOK.priv"):
            self.make_bare()
            self.provision()
            self.write(path, "the fleet's key")
            said = self.stays()[path]
            self.assertRegex(said, "older than 3.0.4 .* fleet's key, whose private half thus stays")
            self.release(True)
            self.assertIn(path, self.files())
