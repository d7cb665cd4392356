"""The probe's parts. Plain unittest, since these also run under Python 3.6."""

import ast
import subprocess
import sys
import time
import unittest
from unittest import mock

from provisioner.components.runtime.probe.containerd import complaint, is_public
from provisioner.packaging.node import apt, dnf, dnf_output
from provisioner.remote import bundle, network, probe, redact, shell

CRI = 'plugins."io.containerd.grpc.v1.cri"'


class Bundle(unittest.TestCase):
    def call(self, function, **arguments):
        return self.run_script(bundle.script(function, arguments))

    def run_script(self, script):
        output = subprocess.check_output(
            [sys.executable, "-I", "-S", "-B", "-"], input=script.encode()
        )
        return bundle.reply("Welcome!\n" + output.decode() + "logout\n")

    def test_every_module_loads_from_the_bundle_alone(self):
        names = list(bundle.modules())
        self.assertIn("provisioner.components.gpus.probe", names)
        imports = f"for name in {names}: __import__(name)\nserve("
        self.addCleanup(bundle.packed.cache_clear)
        bundle.packed.cache_clear()
        with mock.patch.object(bundle, "needed_by", return_value=names):
            script = bundle.script(redact.urls, {"text": "loaded"})
        before, _, after = script.rpartition("serve(")
        self.assertEqual(self.run_script(before + imports + after), "loaded")

    def test_a_call_is_sent_all_that_its_module_imports_anywhere(self):
        modules = bundle.modules()
        for name, (_, text) in modules.items():
            imported = set()
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.Import):
                    imported.update(each.name for each in node.names)
                elif isinstance(node, ast.ImportFrom):
                    self.assertEqual(node.level, 0, name)
                    imported.add(node.module)
                    imported.update(f"{node.module}.{each.name}" for each in node.names)
            self.assertLessEqual(imported & set(modules), bundle.needed_by(name), name)

    def test_a_call_for_the_lock_is_sent_no_component(self):
        needed = bundle.needed_by("provisioner.remote.session")
        self.assertIn("provisioner.remote.lease", needed)
        self.assertNotIn("provisioner.components.gpus.probe", needed)

    def test_text_makes_the_round_trip(self):
        text = "''' \"\"\" \\ {x} \u00e9\n" + bundle.MARKER
        self.assertEqual(self.call(redact.urls, text=text), text)

    def test_an_error_is_a_reply(self):
        self.assertIn("TypeError", self.call(redact.urls)["msg"])

    def test_a_reply_that_was_cut_short_is_none(self):
        self.assertIsNone(bundle.reply(bundle.MARKER + '{"probe": '))


class Limits(unittest.TestCase):
    def test_a_command_whose_child_keeps_the_pipe_open_still_ends(self):
        started = time.monotonic()
        self.assertEqual(shell.run(["sh", "-c", "sleep 30 & sleep 30"], 0.2).rc, shell.TIMED_OUT)
        self.assertLess(time.monotonic() - started, 10)

    def test_a_missing_command_and_bad_bytes(self):
        self.assertEqual(shell.run(["no-such-command"]).rc, shell.MISSING)
        self.assertEqual(shell.run(["printf", "a\\377"]).out, "a\ufffd")

    def test_a_section_that_hangs_or_crashes_costs_only_itself(self):
        sections = {"good": lambda: {"x": 1}, "hung": lambda: time.sleep(5), "bad": lambda: 1 / 0}
        results = probe.side_by_side(sections, 0.3)
        self.assertEqual(results["good"], {"x": 1})
        self.assertIn("no answer", results["hung"]["msg"])
        self.assertIn("ZeroDivisionError", results["bad"]["msg"])


class Redaction(unittest.TestCase):
    def test_no_way_of_writing_a_password_gets_through(self):
        for text in (
            f'[{CRI}.registry.configs."r".auth]\npassword = "hunter2"',
            f"[{CRI}.registry.configs.r.auth]\nauth = 'hunter2'\nidentitytoken='''\nhunter2'''",
            f'[{CRI}.registry]\nconfigs = {{ r = {{ auth = {{ password = "a\\"hunter2" }} }} }}',
            f'{CRI}.registry.headers.Authorization = [\n"Basic hunter2",\n]',
            f'[{CRI}.registry.mirrors.runtimes]\naddress = "https://u:hunter2@r"',
            f'[{CRI}.containerd.runtimes.kata.options]\nToken = "hunter2"',
            '[proxy_plugins.x]\naddress = "https://u:hunter2@r"',
            '# password = "hunter2"',
            'password = """a\n[b]\nhunter2 = 1\n"""',
            'password = "hunter2',
            "password = hunter2",
            "password: hunter2",
            "auth: hunter2==\n",
            "hunter2\n",
            '"password": "hunter2"',
        ):
            self.assertNotIn("hunter2", redact.toml(text, is_public), text)

    def test_what_the_plan_needs_stays(self):
        text = (
            f'version = 2\nimports = ["a"]\n[{CRI}.containerd.runtimes.runc]\nx = {{y = ["z"]}}\n'
        )
        self.assertEqual(redact.toml(text, is_public), text)

    def test_urls_and_error_messages(self):
        self.assertEqual(
            redact.urls("deb https://u:p@ss@host/a@b"), "deb https://<redacted>@host/a@b"
        )
        hosted = redact.repository_urls("https://dl.example.com/Ab3dEf6hIj9lMn0p/x/ubuntu")
        self.assertEqual(hosted, "https://dl.example.com/<redacted>/x/ubuntu")
        self.assertNotIn("hunter2", complaint('cannot convert "hunter2" to int'))
        settings = {"proxy": "http://p:1", "username": "u", "password": "a b"}
        self.assertEqual(network.Network(settings).scrub("a b, a%20b"), "<redacted>, <redacted>")


class Packages(unittest.TestCase):
    def test_dnfs_table_with_wrapped_rows(self):
        table = (
            "Dependencies resolved.\n====\n Package Arch Version Repository Size\n====\n"
            "Installing:\n kmod-nvidia-open-dkms\n      noarch 3:580.1-1.el9 cuda  12 M\n"
            "     replacing  kmod-old.noarch 3:570.1-1.el9\n"
            "Installing dependencies:\n kernel-core x86_64 5.14.0-1.el9\n     baseos 17 M\n"
            "Removing dependent packages:\n old x86_64 1-1 @cuda 0  \n k x86_64 1-1 @a 3 k\n"
            "Enabling module streams:\n nvidia-driver   580-open\n\nTransaction Summary\n"
        )
        self.assertEqual(
            dnf_output.operations(table),
            [
                "kmod-nvidia-open-dkms=3:580.1-1.el9",
                "kernel-core-5.14.0-1.el9.x86_64=5.14.0-1.el9",
                "old-",
                "k-",
            ],
        )

    def test_a_lock_counts_only_at_the_installed_version(self):
        rpm = dnf.Rpm("nvidia-driver", "3", "580.1-1.el9", "x86_64")
        for line in (
            "nvidia-driver-3:580.1-1.el9.*",
            "3:nvidia-driver-580.1-1.el9.*",
            "*nvidia*580*",
        ):
            self.assertTrue(rpm.is_locked_by(line), line)
        self.assertFalse(rpm.is_locked_by("nvidia-driver-3:570.1-1.el9.*"))

    def test_operations(self):
        simulation = (
            "Remv old [1.0] [x:amd64 ]\nInst new (3:2.0-1 Ubuntu:24.04/noble [amd64]) []\n"
            "Inst up [1.0] (1.1 NVIDIA [all])\nConf new (3:2.0-1 Ubuntu [amd64])\n"
        )
        self.assertEqual(apt.operations(simulation), ["new=3:2.0-1", "old-", "up=1.1"])

    def test_keys_in_both_forms(self):
        armoured = (
            b"-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nVersion: 1\r\n\r\nmQAB\r\nAg==\r\n=AAAA\r\n"
            b"-----END PGP PUBLIC KEY BLOCK-----\r\n"
        )
        self.assertEqual(network.dearmor(armoured), b"\x99\x00\x01\x02")
        self.assertEqual(network.dearmor(b"\x99\x00"), b"\x99\x00")
        self.assertIsNone(network.dearmor(b"<html>"))
        key = b"\x99" + bytes(range(200))
        self.assertEqual(network.dearmor(network.stored(key, "RPM-GPG-KEY")), key)
