"""What the probe quotes and concludes from a node's text. These also run under Python 3.6."""

import unittest
from unittest import mock

from provisioner.components.boot.probe import udev
from provisioner.components.driver.probe import devices, libraries
from provisioner.components.gpus import probe as gpus
from provisioner.components.runtime.probe import containerd, kubelet
from provisioner.remote import evidence, modprobe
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
            "sent Authorization Bearer hunter2",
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
        for value in (
            "/bin/false",
            "/usr/bin/true",
            "false",
            "echo no GPUs here",
            ":",
            "/bin/sh -c true",
            "sh -c 'exit 0'",
            "/bin/false # no modprobe",
            "/dev/null",
        ):
            self.assertTrue(self.blocks(value), value)
        for value in (
            "/opt/load-gpus.sh",
            "echo loading; modprobe -i nvidia",
            "/bin/truename",
            "/opt/exit-gpus.sh",
        ):
            self.assertFalse(self.blocks(value), value)

    def test_a_quoted_rule_holds_no_secret(self):
        text = "install nvidia /opt/fetch-driver --token hunter2\n"
        with mock.patch.multiple(
            modprobe,
            must=lambda _: text,
            read=lambda _: text,
            files_in_force=lambda _: ["site.conf"],
        ):
            [rule] = modprobe.rules()
        self.assertEqual(
            rule.quoted, "site.conf:1: install nvidia /opt/fetch-driver --token <redacted>"
        )


class BootFiles(unittest.TestCase):
    def test_these_load_nvidia_uvm(self):
        for line in (
            "nvidia-uvm",
            'ACTION=="add", DEVPATH=="/bus/pci/drivers/nvidia", RUN+="/sbin/modprobe nvidia-uvm"',
            "softdep nvidia post: nvidia-uvm",
            "modprobe -r nouveau; modprobe -a nvidia nvidia_uvm",
            "for module in nvidia nvidia_uvm; do",
            "Wants=modprobe@nvidia_uvm.service",
            "@reboot root nvidia-modprobe -c0 -u",
        ):
            self.assertTrue(devices.loads_uvm(line), line)

    def test_these_only_mention_it(self):
        for line in (
            "rmmod nvidia_uvm",
            'ACTION=="remove", RUN+="/sbin/modprobe -r nvidia-uvm"',
            "modprobe nvidia-uvm --remove ",
            "ExecStart=/usr/bin/docker run --device /dev/nvidia-uvm trainer",
            "modprobe nvidia; lsmod | grep nvidia_uvm",
            "for node in /dev/nvidia-uvm; do",
        ):
            self.assertFalse(devices.loads_uvm(line), line)


class UdevRules(unittest.TestCase):
    def applies(self, rule):
        gpu = {"ACTION": "add", "SUBSYSTEM": "pci", "KERNEL": "0000:17:00.0"}
        gpu.update({"ATTR{vendor}": "0x10de", "ATTR{class}": "0x030200"})
        return udev.applies(rule + ', ATTR{remove}="1"', gpu)

    def test_a_rule_applies_if_the_gpu_meets_every_condition(self):
        self.assertTrue(self.applies('ATTRS{vendor}=="0x10de", ATTR{class}=="0x03[0-9]*"'))
        self.assertTrue(self.applies('ACTION=="add|bind", KERNELS=="0000:17:00.0"'))

    def test_one_for_the_cards_usb_function_or_with_an_unknown_condition_does_not(self):
        self.assertFalse(self.applies('ATTR{vendor}=="0x10de", ATTR{class}=="0x0c0330"'))
        self.assertFalse(self.applies('ATTR{vendor}=="0x10de", TEST=="/run/gpus-off"'))
        self.assertFalse(self.applies('ATTR{vendor}!="0x10de"'))


class LoginLibraries(unittest.TestCase):
    def test_the_folders_of_a_plain_export_are_found(self):
        for text, expected in (
            ('LD_LIBRARY_PATH="/a:/b"', ["/a", "/b"]),
            ("export LD_LIBRARY_PATH=/a${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}", ["/a"]),
            ("export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/a", ["/a"]),
            ("export LD_LIBRARY_PATH=${CUDA_HOME}/lib:/a:$LD_LIBRARY_PATH", ["/a"]),
            ("LD_LIBRARY_PATH=/old\nLD_LIBRARY_PATH=/new", ["/new"]),
            ('if [ "$STUBS" ]; then\n  export LD_LIBRARY_PATH=/stubs\nfi', []),
        ):
            with mock.patch.object(libraries, "read", return_value=text), mock.patch(
                "os.path.isfile", lambda path: path == "/etc/environment"
            ):
                self.assertEqual(libraries.login_folders(), expected, text)


class KubeletSettings(unittest.TestCase):
    def test_the_endpoint_is_found_however_the_file_is_laid_out(self):
        for text in (
            "kind: KubeletConfiguration\r\nendpoint: unix:///run/own.sock # ours\r\n",
            "endpoint: 'unix:///run/own.sock'\n# was, endpoint: unix:///run/old.sock\n",
            '{"kind": "KubeletConfiguration", "endpoint" : "unix:///run/own.sock"}',
            '{\n  "endpoint": "unix:///run/own.sock"\n}',
        ):
            with mock.patch.object(kubelet, "read", return_value=text):
                self.assertEqual(kubelet.last_value("endpoint", ["file"]), "unix:///run/own.sock")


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
