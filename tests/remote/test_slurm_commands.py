"""Running Slurm's commands. Plain unittest, since this also runs under Python 3.6."""

import os
import subprocess
import sys
import unittest

SCRIPT = """
from provisioner.components.slurm.actions import run_command
print(ascii(run_command(["echo", "Gr\\u00f6\\u00dfe"])["output"]["out"]))
"""


class RunCommand(unittest.TestCase):
    def test_a_reason_may_have_any_character_in_the_c_locale(self):
        environment = {**os.environ, "LC_ALL": "C"}
        said = subprocess.check_output([sys.executable, "-B", "-c", SCRIPT], env=environment)
        self.assertEqual(said.strip(), rb"'Gr\xf6\xdfe\n'")
