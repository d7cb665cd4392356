"""What the probe quotes and concludes from a node's text. These also run under Python 3.6."""

import unittest
from unittest import mock

from provisioner.remote import evidence, modprobe
from provisioner.remote.probe import containerd, gpus
from provisioner.remote.shell import Output


class Quotes(unittest.TestCase):
    def test_a_flood_of_lines_comes_out_short_and_each_once(self):
        flood = ["NVRM: " + "x" * 100000, *["NVRM: again"] * 100000, "NVRM: last"]
        lines = evidence.quoted(flood)
        self.assertEqual(lines[1:], ["NVRM: again", "NVRM: last"])
        self.assertEqual(len(lines[0]), evidence.MAX_LENGTH)
        self.assertEqual(len(evidence.quoted(map(str, range(1000)))), evidence.MAX_LINES)

    def test_secrets_stay_on_the_node(self):
        for line in (
            'row 3: password = "hunter2"',
            'msg="bad config" error="{\\"auth\\": \\"hunter2\\"}"',
            "starting with --token=hunter2",
            "starting with --token hunter2",
            "cannot reach https://user:hunter2@registry.example.com/",
        ):
            self.assertNotIn("hunter2", evidence.quoted([line])[0])

    def test_only_the_kernels_complaints_about_the_driver_are_quoted(self):
        complaints = [
            "nvidia 0000:17:00.0: Direct firmware load for nvidia/580.1/gsp_tu10x.bin failed",
            "nvidia: disagrees about version of symbol module_layout",
            "Loading of module with unavailable key is rejected",
            "NVRM: GPU 0000:17:00.0: RmInitAdapter failed! (0x61:0x56:1770)",
        ]
        others = ["NVRM: loading NVIDIA UNIX x86_64 Kernel Module", "i915: firmware missing"]
        log = Output(0, "\n".join(complaints + others), "")
        with mock.patch.object(evidence, "run", return_value=log):
            self.assertEqual(evidence.kernel_lines().splitlines(), complaints)


class Modprobe(unittest.TestCase):
    def blocks(self, *values):
        rules = [modprobe.Rule("install", "nvidia", value, "file:1") for value in values]
        return bool(modprobe.blocking(rules, "nvidia"))

    def test_an_install_command_blocks_only_if_it_loads_nothing(self):
        for value in ("/bin/false", "/usr/bin/true", "false", "echo no GPUs here"):
            self.assertTrue(self.blocks(value), value)
        for value in ("/opt/load-gpus.sh", "echo loading; modprobe -i nvidia", "/bin/truename"):
            self.assertFalse(self.blocks(value), value)


class OldDriver(unittest.TestCase):
    def test_470_is_asked_again_without_the_field_that_it_refuses(self):
        def nvidia_smi(argv, timeout):
            if "compute_cap" in argv[1]:
                return Output(2, 'Field "compute_cap" is not a valid field to query.\n\n', "")
            return Output(0, argv[1], "")

        with mock.patch.object(gpus, "run", nvidia_smi):
            answer = gpus.query(["index", "compute_cap", "name"])
        self.assertEqual(answer, Output(0, "--query-gpu=index,name", ""))

    def test_another_failure_is_not_asked_again(self):
        with mock.patch.object(gpus, "run", return_value=Output(9, "no driver", "")) as run:
            self.assertEqual((gpus.query(["index"]).rc, run.call_count), (9, 1))


class K0s(unittest.TestCase):
    def test_its_marker_counts_on_any_line_of_its_own(self):
        self.assertTrue(containerd.is_managed_by_k0s("\n# k0s_managed=true\nversion = 2\n"))
        self.assertTrue(containerd.is_managed_by_k0s(None))
        self.assertFalse(containerd.is_managed_by_k0s("# remove # k0s_managed=true to edit\n"))
        self.assertFalse(containerd.is_managed_by_k0s("version = 2\n"))
