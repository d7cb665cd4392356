"""Reading the GPUs and the kernel's log. Plain unittest, since these also run under Python 3.6."""

import json
import time
import unittest
from unittest import mock

from provisioner.components.gpus import probe as gpus
from provisioner.components.health.probe import kernel_log, smi
from provisioner.remote.shell import Output

START = "[    0.000000] Linux version 6.8.0\n"
LOST = "NVRM: Xid (PCI:0000:17:00): 79, GPU has fallen off the bus."


def found(log):
    return [(event["address"], event["code"]) for event in kernel_log.events_in(log)]


class Lines(unittest.TestCase):
    def test_every_form_of_an_xid(self):
        for line in (
            "NVRM: Xid (0000:0A:00): 79, Channel 00000001",
            "[    8.000000] NVRM: Xid (PCI:0000:0a:00): 79, pid='<unknown>', name=<unknown>, gone",
            "[6781741.548779] NVRM: Xid (PCI:0000:0a:00 GPU-I:01 GPU-CI:00): 79, pid=1, name=a, x",
            "[    8.000000] [     T77] NVRM: Xid (PCI:0000:0a:00 GPU-I:01): 79, x",
        ):
            self.assertEqual(found(line), [("0000:0a:00.0", 79)], line)

    def test_the_instances_of_one_gpu_make_one_event(self):
        line = "[{:12.6f}] NVRM: Xid (PCI:0000:0a:00 GPU-I:0{}): 94, x\n"
        log = line.format(1, 1) + line.format(2, 2) + line.format(3, 1)
        (event,) = kernel_log.events_in(log)
        self.assertEqual((event["count"], event["stamp"]), (3, 3))

    def test_only_the_fatal_line_of_an_sxid_counts(self):
        line = "[    1.000000] nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 12028, {}\n"
        for rest in (
            "Non-fatal, Link 32 egress error",
            "Severity 1 Engine instance 60",
            "Data {0}",
        ):
            self.assertEqual(found(line.format(rest)), [])
        self.assertEqual(found(line.format("Fatal, Link 48")), [("0000:06:00.0", 12028)])

    def test_a_name_that_a_user_chose_forges_nothing(self):
        # As util-linux prints such messages.
        for message in (
            "a[12]: segfault at 0 in " + LOST,
            "a[12]: segfault at 0 in a\n               " + LOST,
            "a[12]: segfault at 0 in a\n               [    9.000000] " + LOST,
            "a[12]: segfault at 0 in a\r" + LOST,
            "a[12]: segfault at 0 in a\u2028" + LOST,
        ):
            self.assertEqual(found(f"[    5.000000] {message}\n"), [], message)
        named = "[    5.000000] NVRM: Xid (PCI:0000:17:00): 13, pid=1, name=" + LOST
        self.assertEqual(found(named), [("0000:17:00.0", 13)])

    def test_a_name_neither_hides_a_fatal_error_nor_makes_one(self):
        line = (
            "[    5.000000] NVRM: Xid (PCI:0000:17:00): 149, pid=1, name={}, NETIR {} XC0 i0 Link 9"
        )
        for name in ("Nonfatal XC0 i0", "Fatal", "a\n               b"):
            self.assertEqual(found(line.format(name, "Fatal")), [("0000:17:00.0", 149)], name)
            self.assertEqual(found(line.format(name, "Nonfatal")), [], name)

    def test_a_fault_is_found_among_a_million_lines_in_a_short_reply(self):
        noise = "[  100.000000] veth12345678: entered promiscuous mode\n" * 9
        flood = "[  100.000000] NVRM: Xid (PCI:0000:27:00): 13, pid=1, name=a, Graphics Exception\n"
        log = f"[    1.000000] {LOST}\n" + (noise + flood) * 100000
        started = time.process_time()
        events = kernel_log.events_in(log)
        self.assertLess(time.process_time() - started, 3)
        self.assertEqual(
            [(each["code"], each["count"]) for each in events], [(79, 1), (13, 100000)]
        )


def entry(seconds, message):
    return (
        json.dumps({"_SOURCE_MONOTONIC_TIMESTAMP": str(seconds * 10**6), "MESSAGE": message}) + "\n"
    )


class Sources(unittest.TestCase):
    def collect(self, **programs):
        with mock.patch.object(kernel_log, "run", lambda argv, *_: programs[argv[0]]):
            return kernel_log.collect()

    def test_the_journal_is_left_alone_while_the_ring_is_whole(self):
        log = self.collect(dmesg=Output(0, START, ""))
        self.assertEqual((log["events"], log["error"], log["gap"]), ([], "", ""))

    def test_the_journal_has_what_the_ring_has_dropped(self):
        journal = entry(5, list(LOST.encode() + b"\xff")) + entry(6, "a\n" + LOST) + entry(50, LOST)
        ring = Output(0, f"[   50.000000] {LOST}\n", "")
        (event,) = self.collect(dmesg=ring, journalctl=Output(0, journal, ""))["events"]
        self.assertEqual((event["count"], event["stamp"]), (2, 50))

    def test_a_start_that_cannot_be_read_is_said(self):
        ring = Output(0, "[   50.000000] later\n", "")
        flooded = Output(0, entry(5, "x") * kernel_log.JOURNAL_ENTRIES, "")
        for journal in (Output(1, "", "No journal files were found."), flooded, Output(0, "", "")):
            log = self.collect(dmesg=ring, journalctl=journal)
            self.assertEqual((bool(log["gap"]), log["error"]), (True, ""))

    def test_nothing_is_missed_that_came_before_the_driver(self):
        ring = Output(0, "[   50.000000] later\n", "")
        journal = Output(0, entry(5, "NVRM: loading NVIDIA UNIX x86_64 Kernel Module"), "")
        self.assertEqual(self.collect(dmesg=ring, journalctl=journal)["gap"], "")

    def test_a_closed_log_is_an_error_unless_the_journal_stands_in(self):
        closed = Output(1, "", "dmesg: read kernel buffer failed: Operation not permitted")
        self.assertIn(
            "not permitted", self.collect(dmesg=closed, journalctl=Output(0, "", ""))["error"]
        )
        self.assertEqual(
            self.collect(dmesg=closed, journalctl=Output(0, entry(5, "x"), ""))["error"], ""
        )


def gpu_xml(bus, failure="No", process="python3"):
    return (
        f'<gpu id="00000000:{bus}:00.0"><remapped_rows><remapped_row_failure>{failure}'
        "</remapped_row_failure></remapped_rows>"
        # Some drivers leave this element open.
        "<supported_clocks><supported_mem_clock>5001 MHz</supported_clocks>"
        f"<processes><process_name>{process}</process_name></processes></gpu>"
    )


class Report(unittest.TestCase):
    def failures(self, everything, alone=None):
        def run(argv, *_):
            return Output(0, alone if "-i" in argv else everything, "")

        bus = ["/sys/bus/pci/devices/0000:1a:00.0", "/sys/bus/pci/devices/0000:2b:00.0"]
        with mock.patch.object(smi, "run", run), mock.patch("os.path.exists", return_value=True):  # noqa: SIM117
            with mock.patch.object(smi.pci, "devices", return_value=bus):
                self.reply = smi.collect()
        return [each["remapped_rows/remapped_row_failure"] for each in self.reply["gpus"].values()]

    def test_the_name_of_a_process_neither_breaks_the_report_nor_leaves_the_node(self):
        xml = gpu_xml("1A", process="secret & <\ufffd") + gpu_xml("2B", "Yes")
        self.assertEqual(self.failures(xml), ["No", "Yes"])
        self.assertNotIn("secret", json.dumps(self.reply))

    def test_a_name_that_spells_out_a_gpu_is_not_believed(self):
        for forged, real in (("Yes", "No"), ("No", "Yes")):
            name = gpu_xml("2B", forged) + gpu_xml("3C", "<")
            second = gpu_xml("2B", real, process=name)
            self.assertEqual(
                self.failures(gpu_xml("1A", process=name) + second, second), ["No", real]
            )

    def test_the_links_of_a_card_are_listed_only_if_it_is_expected_to_have_some(self):
        def is_asked(model, expects_nvlinks=False):
            run = mock.Mock(return_value=Output(0, "", ""))
            gpus = {"0000:1a:00.0": {"product_name": model}}
            with mock.patch.multiple(smi, run=run, _genuine=lambda _: gpus, os=mock.Mock()):
                smi.collect(expects_nvlinks)
            return "nvlink" in run.call_args[0][0]

        for model in ("A100-SXM4-40GB", "H100 80GB HBM3", "H100 NVL", "GB200", "one to come"):
            self.assertTrue(is_asked("NVIDIA " + model), model)
        for model in ("A100 80GB PCIe", "A100-PCIE-40GB", "L40S", "A10G", "RTX A6000"):
            self.assertFalse(is_asked("NVIDIA " + model), model)
            self.assertTrue(is_asked("NVIDIA " + model, expects_nvlinks=True), model)

    def test_no_report_says_why(self):
        self.assertEqual(self.failures("No devices were found\n"), [])
        self.assertEqual(self.reply["error"], "No devices were found")

    def test_inactive_links(self):
        listing = (
            "GPU 0: A (UUID: GPU-0)\n\t Link 0: 25 GB/s\n\t Link 1: <inactive>\n"
            "GPU 1: A (UUID: GPU-1)\n"
            "NVML: Unable to retrieve NVLink information as all links are inActive\n"
            "GPU 2: A (UUID: GPU-2)\nNvlink queries are not supported for Devices in MIG mode\n"
        )
        expected = {"GPU-0": {"listed": 2, "active": 1}, "GPU-1": {"listed": 0, "active": 0}}
        self.assertEqual(smi.count_links(listing), expected)


class InfoRom(unittest.TestCase):
    WARNING = "| Processes: |\nWARNING: infoROM is corrupted at gpu 0000:B3:00.0\n"

    def probe(self, driver, checksum, table_code=14, needs_banner=False):
        """Returns the probe's section, and whether the plain table was read for it."""
        calls = []

        def run(argv, *_):
            calls.append(argv)
            if argv == ["nvidia-smi"]:
                return Output(table_code, self.WARNING, "")
            if "inforom" in argv[1]:
                return Output(
                    0, f"index, name, inforom.checksum_validation\n0, A, {checksum}\n", ""
                )
            return Output(0, "index, name\n0, A\n", "")

        version = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver}  Tue Jan 1"
        replacements = {"run": run, "read": lambda _: version, "_all_answer": lambda _: True}
        with mock.patch.multiple(gpus, gpu_users=mock.Mock(), **replacements):
            section = gpus.smi(needs_banner=needs_banner)
        self.assertEqual(section["query"]["out"], "index, name\n0, A\n")
        return section, ["nvidia-smi"] in calls

    def test_a_valid_checksum_saves_the_call_for_the_table(self):
        self.assertFalse(self.probe("580.95.05", "valid")[1])
        self.assertTrue(self.probe("580.95.05", "valid", needs_banner=True)[1])

    def test_the_table_decides_where_the_checksum_is_in_doubt_or_not_to_be_had(self):
        for driver, checksum in (("580.9", "invalid"), ("580.9", "[Unknown Error]"), ("570.1", "")):
            section, _ = self.probe(driver, checksum)
            self.assertEqual(section["corrupt_inforom"], ["0000:b3:00.0"])

    def test_the_warning_counts_only_with_its_exit_code(self):
        self.assertNotIn("corrupt_inforom", self.probe("570.1", "", table_code=0)[0])
