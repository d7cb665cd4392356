import subprocess

from tests.beds import ROOT


def test_the_nodes_code_passes_its_tests_under_python_3_6(python36):
    command = [python36, "-B", "-m", "unittest", "discover", "-s", "tests/remote", "-t", "."]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Ran 0 tests" not in done.stderr
