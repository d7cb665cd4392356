"""The reading of Slurm's files. Plain unittest, since this also runs under Python 3.6."""

import os
import tempfile
import unittest
from unittest import mock

from provisioner.components.slurm import probe
from provisioner.components.slurm.probe import configuration, daemon, syntax
from provisioner.remote.shell import Output

SLURM_CONF = """\
ClusterName=Hopper
AccountingStoragePass=hunter2
NodeName=DEFAULT CPUs=64 Gres=gpu:a100:4   # Gres=gpu:1
Include %c/nodes.conf
nodename=default RealMemory=1000
NodeName=late1
PartitionName=all Nodes=ALL
"""
NODES_CONF = """\
NodeName=r[1-2]n[08-10,12],solo
NodeName=big[1-2] NodeHostname=dgx-a,dgx-b.example.com \\
    GRES="gpu:h100:8,shard:64"
"""
GRES_CONF = """\
AutoDetect=nvml
NodeName=r1n[08-10] AutoDetect=off Name=gpu Type=a100 File={folder}/nvidia[0-1]
NodeName=solo Name=gpu MultipleFiles={folder}/nvidia0,{folder}/cap[1-2]
Name=nic File=/dev/none
"""


class InAFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        self.conf = self.write("slurm.conf", SLURM_CONF)
        self.write("hopper/nodes.conf", NODES_CONF)
        self.write("gres.conf", GRES_CONF.format(folder=self.folder))
        self.write("nvidia0", "")

    def write(self, name, text):
        path = os.path.join(self.folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as handle:
            handle.write(text)
        return path


class Files(InAFolder):
    def of(self, host, name=None):
        return configuration.of_node(self.conf, name, host)

    def test_hostlists(self):
        self.assertEqual(
            syntax.expand("a[9-10]-ib,b[1,03]c[0-1],d"),
            ["a9-ib", "a10-ib", "b1c0", "b1c1", "b03c0", "b03c1", "d"],
        )

    def test_defaults_add_up_and_reach_into_included_files(self):
        for host in ("r2n12.example.com", "late1"):
            self.assertEqual(self.of(host)["gres"], "gpu:a100:4")

    def test_a_node_is_found_by_its_host_name_or_by_slurmds_option(self):
        for found in (self.of("dgx-b"), self.of("anything", "big2")):
            self.assertEqual((found["names"], found["gres"]), (["big2"], "gpu:h100:8,shard:64"))
        self.assertRaises(configuration.NotDescribed, self.of, "big2")

    def test_only_the_nodes_own_lines_count(self):
        self.assertEqual(self.of("r2n08")["gres_conf"]["autodetect"], "nvml")
        self.assertEqual(self.of("r2n08")["gres_conf"]["lines"], [])
        own = self.of("r1n08")["gres_conf"]
        [line] = own["lines"]
        self.assertEqual((own["autodetect"], len(line["devices"])), ("off", 2))
        self.assertEqual(line["missing"], [self.folder + "/nvidia1"])

    def test_multiple_files_are_one_device(self):
        [line] = self.of("solo")["gres_conf"]["lines"]
        self.assertEqual([len(files) for files in line["devices"]], [3])

    def test_no_secret_leaves_the_node(self):
        self.assertNotIn("hunter2", repr(self.of("solo")))


class Probe(InAFolder):
    def collect(self, running=None, answer=None, **options):
        self.run_command = mock.Mock(return_value=answer)
        with mock.patch.multiple(
            probe, run=self.run_command, units=mock.Mock(boot_links=lambda _: [])
        ), mock.patch.object(daemon, "find", return_value=running):
            return probe.collect(**options)

    def test_no_process_is_started_without_slurmd_or_where_the_files_answer(self):
        self.assertEqual(self.collect(), {})
        self.run_command.assert_not_called()
        self.assertEqual(self.collect(daemon.Daemon("solo", self.conf, None))["names"], ["solo"])
        self.run_command.assert_not_called()

    def test_the_setting_names_the_file_of_a_slurmd_that_was_given_none(self):
        found = self.collect(daemon.Daemon("solo", None, None), is_set=True, conf_file=self.conf)
        self.assertEqual(found["names"], ["solo"])

    def test_slurmctld_is_asked_of_a_dynamic_node(self):
        shown = Output(0, "NodeName=dyn1\n   Gres=gpu:a:2(S:0,1),gpu:b:1(S:1)\n", "")
        found = self.collect(daemon.Daemon("dyn1", self.conf, None), shown)
        self.assertEqual((found["names"], found["gres"]), (["dyn1"], "gpu:a:2,gpu:b:1"))

    def test_files_that_cannot_be_read_are_named(self):
        for text, cause in (
            ("Include slurm.conf", "includes itself"),
            ("Include gone.conf", "gone.conf"),
            ("NodeName=n[1-99999999]", "too many names"),
        ):
            self.write("slurm.conf", text)
            found = self.collect(None, Output(1, "", "refused"), is_set=True, conf_file=self.conf)
            self.assertIn(cause, found["error"])
            self.assertIn("refused", found["error"])


class Process(InAFolder):
    def start(self, pid, namespace, cmdline="", environ=""):
        for name, text in (("comm", "slurmd\n"), ("cmdline", cmdline), ("environ", environ)):
            self.write(f"{pid}/{name}", text)
        os.mkdir(f"{self.folder}/{pid}/ns")
        os.symlink(namespace, f"{self.folder}/{pid}/ns/pid")
        os.symlink("/opt/slurm/sbin/slurmd", f"{self.folder}/{pid}/exe")

    def test_only_the_hosts_own_slurmd_counts(self):
        self.start("self", "pid:[1]")
        self.start(7, "pid:[2]")
        self.assertIsNone(daemon.find(self.folder))
        self.start(8, "pid:[1]", "slurmd\0-D\0-N\0n1\0", "A=b\0SLURM_CONF=/cm/slurm.conf\0")
        self.assertEqual(daemon.find(self.folder), ("n1", "/cm/slurm.conf", "/opt/slurm"))
