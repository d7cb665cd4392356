"""Whatever kubectl and helm print, a failure ends as a ClusterError with the right reason."""

import json

import pytest
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.failures import error_from
from provisioner.cluster.client.tools import Tools
from provisioner.components.kubernetes.settings import Cluster
from tests.beds import ROOT

LOG = "I1226 12:25:25.106228   30152 helpers.go:246] "
LATIN_1 = r"printf 'caf\351\n'"
# As kubectl, answer that nothing exists. Only helm goes on to the rest of the script.
EMPTY_CLUSTER = 'case "$0" in *kubectl) echo "Error from server (NotFound)" >&2; exit 1;; esac'


def refusal(reason, message, last_line):
    status = json.dumps({"message": message, "reason": reason, "details": {"kind": "x"}}, indent=2)
    return f"{LOG}Config loaded\n{LOG}server response object: %s[{status}]\n{last_line}\n"


@pytest.mark.parametrize(
    ("reason", "message", "expected"),
    [
        ("NotFound", "gone", Reason.NOT_FOUND),
        ("InternalError", "the webhook: connection refused", Reason.INTERNAL_ERROR),
        ("Forbidden", "exceeded quota", Reason.FORBIDDEN),
        ("Gone", "Error from server (NotFound)", Reason.OTHER),
    ],
)
def test_the_status_decides_and_the_log_is_not_shown(reason, message, expected):
    error = error_from("kubectl", 1, refusal(reason, message, "some other wording"))
    assert (error.reason, str(error)) == (expected, "some other wording")


def test_a_fatal_log_line_is_shown_without_its_stack_dump():
    stderr = "F1226 12:25:25.1 30 helpers.go:115] connection refused\ngoroutine 1 [running]:\nmain"
    error = error_from("kubectl", 255, stderr)
    assert error.is_unreachable
    assert str(error) == "the API server cannot be reached: connection refused"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves on PATH only a kubectl and a helm that run this shell script."""

    def write(script):
        for name in ("kubectl", "helm"):
            path = tmp_path / name
            path.write_text(f'#!/bin/sh\ncase "$*" in *"config view"*) exit;; esac\n{script}\n')
            path.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return write


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"{LATIN_1} >&2; exit 1", "caf\N{REPLACEMENT CHARACTER}"),
        (LATIN_1, "what answers for /version is not a Kubernetes API server"),
        (f"{EMPTY_CLUSTER}; {LATIN_1} >&2; exit 1", "caf\N{REPLACEMENT CHARACTER}"),
    ],
)
def test_cluster_check_reports_output_that_is_not_utf_8(install, script, cause):
    install(script)
    inventory = ROOT / "inventories/kamiwaza.yaml"
    result = CliRunner().invoke(main, ["cluster", "check", "--json", "-i", str(inventory)])
    assert result.exit_code == 1
    assert json.loads(result.stdout)["cluster"]["error"]["cause"] == cause


@pytest.mark.parametrize(
    "call",
    [
        lambda tools: tools.post("/api/v1/pods", {}),
        lambda tools: tools.helm_json("list"),
        lambda tools: tools.chart_version("/chart.tgz"),
    ],
)
def test_an_answer_that_cannot_be_parsed_is_an_error(install, call):
    install(LATIN_1)
    with pytest.raises(ClusterError, match=r"not a Kubernetes API server|not JSON|no version"):
        call(Tools(Cluster()))
