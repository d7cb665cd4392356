"""A site's commands, as the probe runs them."""

import os
import tempfile
import time
import unittest

from provisioner.components.site import probe


def result_of(script, *arguments):
    return probe.run_check(["sh", "-c", script, "sh", *arguments], 10)


class Checks(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name

    def test_arguments_are_no_shell_text(self):
        text = f"$(touch {self.folder}/x); `id` *"
        result = result_of('echo "$1"; exit 3', text)
        self.assertEqual((result["rc"], result["output"]), (3, [text]))
        self.assertEqual(os.listdir(self.folder), [])

    def test_the_output_of_a_check_that_passes_stays_on_the_node(self):
        self.assertEqual(result_of("echo private")["output"], [])

    def test_only_the_last_lines_are_kept_and_without_secrets(self):
        output = result_of(r"seq 100000; printf 'token=abc\n\377\n' >&2; exit 1")["output"]
        self.assertEqual(output, ["99998", "99999", "100000", "token= <redacted>", "\ufffd"])

    def test_a_child_that_keeps_the_pipe_open_is_not_awaited(self):
        started = time.monotonic()
        self.assertEqual(result_of("sleep 8 & echo why; exit 1")["output"], ["why"])
        self.assertLess(time.monotonic() - started, 6)

    def test_a_command_that_gives_no_answer_fails(self):
        troubles = {"yes": "did not finish", "no-such-program": "not found", "/": "denied"}
        for program, trouble in troubles.items():
            result = probe.run_check([program], 0.2)
            self.assertNotEqual(result["rc"], 0)
            self.assertIn(trouble, result["trouble"])

    def test_checks_run_side_by_side(self):
        def waiting_for(other, own):
            script = f"cd {self.folder}; touch {own}; until [ -e {other} ]; do sleep 0.01; done"
            return {"command": ["sh", "-c", script], "seconds": 10}

        checks = {"a": waiting_for("b", "a"), "b": waiting_for("a", "b")}
        results = probe.run_checks(checks)["checks"]
        self.assertEqual([result["rc"] for result in results.values()], [0, 0])
