"""Whatever kubectl and helm print, a failure ends as a ClusterError with the right reason."""

import json

import pytest
from click.testing import CliRunner

from provisioner.cli import main
from provisioner.cluster.client.errors import Answer, ClusterError, Objection, Reason
from provisioner.cluster.client.failures import error_from
from provisioner.cluster.client.tools import Tools
from provisioner.components.kubernetes.cluster_settings import Cluster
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


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({"code": 429}, Reason.TOO_MANY_REQUESTS),
        ({"code": 429, "reason": "Forbidden"}, Reason.TOO_MANY_REQUESTS),
        ({"code": 409, "reason": "AlreadyExists"}, Reason.ALREADY_EXISTS),
        ({"code": 410, "reason": "Gone"}, Reason.EXPIRED),
        ({"code": 503, "reason": "ServiceUnavailable"}, Reason.INTERNAL_ERROR),
        ({"code": 504}, Reason.TIMEOUT),
        ({"code": 400}, Reason.OTHER),
    ],
)
def test_the_code_decides_where_the_reason_is_missing_or_foreign(status, expected):
    stderr = f"{LOG}server response object: [{json.dumps(status, indent=2)}]\nError\n"
    assert error_from("kubectl", 1, stderr).reason is expected


@pytest.mark.parametrize(
    "response",
    [
        '"Response" verb="POST" url="https://lab/x" status="429 Too Many Requests" milliseconds=8',
        "POST https://lab/x 429 Too Many Requests in 108 milliseconds",
    ],
)
def test_without_a_status_the_code_is_taken_from_the_logged_response(response):
    last_line = 'Error from server: admission webhook "a.example.com" denied the request: later'
    stderr = f"I1226 12:25:25.1 30 round_trippers.go:632] {response}\n{last_line}\n"
    error = error_from("kubectl", 1, stderr)
    assert error.reason is Reason.TOO_MANY_REQUESTS
    assert error.answer == Answer(429, last_line, Objection.WEBHOOK)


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


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("/api/v1/namespaces", "?limit=500"),
        ("/api/v1/pods?fieldSelector=a%3Db/c", "&limit=500"),
        ("/apis/apps/v1/namespaces/a/daemonsets", "?limit=500"),
        ("/api/v1/namespaces/a", ""),
        ("/api/v1/nodes/a", ""),
        ("/apis/nvidia.com/v1", ""),
        ("/apis/apps/v1/namespaces/a/daemonsets/b", ""),
    ],
)
def test_only_lists_are_asked_for_in_pages(install, path, query):
    install("""for last; do :; done; printf '{"asked": "%s"}' "$last" """)
    assert Tools(Cluster()).get(path)["asked"] == path + query


def test_a_list_that_always_expires_is_an_error_and_not_a_short_list(install):
    expire = 'case "$*" in *continue=*) echo "Error from server (Expired)" >&2; exit 1;; esac'
    install(expire + """; echo '{"metadata": {"continue": "next"}, "items": [{}]}'""")
    with pytest.raises(ClusterError, match="Expired"):
        Tools(Cluster()).items("/api/v1/nodes")
