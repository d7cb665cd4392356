"""Turn what a failed kubectl or helm wrote into a ClusterError with a typed reason.

Both programs exit 1 whatever went wrong. When the API server refuses a request, kubectl logs the
server's Status object, and that decides. Three kinds of failure come with nothing structured, and
this is the only place that recognises them by their words:

- every failure of helm;
- a connection that fails before the server can answer;
- the cause of a Forbidden, since access control and Pod Security differ only in their message.
"""

import json
import re

from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.merge import Document

# From this verbosity kubectl logs the Status. From 7 it would log headers, and then bodies.
LOG_THE_STATUS = "--v=6"

# The JSON is indented, so only its last brace starts a line. Some releases print a stray "%s".
_LOGGED_STATUS = re.compile(r"server response object: (?:%s)?\[(\{\n.*?\n\})\]", re.DOTALL)
# kubectl's last line repeats the Status's reason.
_QUOTED_REASON = re.compile(r"from server \((\w+)\)")
_LOG_LINE = re.compile(r"[EWI]\d{4} ")
# When verbose, old releases of kubectl log their last line as fatal, and add a stack dump.
_FATAL_PREFIX = re.compile(r"^F\d{4} [^\]]*\] ", re.MULTILINE)
_STACK_DUMP = re.compile(r"^goroutine \d+ \[.*", re.MULTILINE | re.DOTALL)
_LINES_SHOWN = 6

_WORDS_OF_FORBIDDEN = {
    Reason.POD_SECURITY: r"violates PodSecurity",
    Reason.ACCESS_DENIED: r"[Ff]orbidden: User",
}
_WORDS_WITHOUT_STATUS = {
    Reason.UNAUTHORIZED: r"Unauthorized|must be logged in|provide credentials",
    **_WORDS_OF_FORBIDDEN,
    Reason.UNTRUSTED_CERTIFICATE: r"x509|tls: ",
    Reason.UNREACHABLE: (
        r"refused|no such host|Unable to connect|unreachable|deadline exceeded|i/o timeout"
    ),
}
_EXPLANATIONS = {
    Reason.UNAUTHORIZED: "the cluster rejects the credentials",
    Reason.ACCESS_DENIED: "the kubeconfig's user lacks a right",
    Reason.UNTRUSTED_CERTIFICATE: "the API server's certificate is not trusted",
    Reason.UNREACHABLE: "the API server cannot be reached",
}


def error_from(program: str, exit_code: int, stderr: str) -> ClusterError:
    message = _without_log(stderr) or f"{program} exited {exit_code}"
    status = _status(stderr, message)
    if status is None:
        reason = _recognise(message, _WORDS_WITHOUT_STATUS, Reason.OTHER)
    else:
        reason = _reason_of(status)
    if reason in _EXPLANATIONS:
        message = f"{_EXPLANATIONS[reason]}: {message}"
    return ClusterError(message, reason)


def _without_log(stderr: str) -> str:
    """The last lines that the program meant for its user."""
    text = _LOGGED_STATUS.sub("", stderr)
    text = _STACK_DUMP.sub("", text)
    text = _FATAL_PREFIX.sub("", text)
    lines = [line for line in text.splitlines() if line.strip() and not _LOG_LINE.match(line)]
    return "\n".join(lines[-_LINES_SHOWN:])


def _status(stderr: str, message: str) -> Document | None:
    """The API server's answer, or None if the program tells of none."""
    if logged := _LOGGED_STATUS.search(stderr):
        try:
            return dict(json.loads(logged[1]))
        except ValueError:
            pass  # Another line of the log has got in between.
    if quoted := _QUOTED_REASON.search(message):
        return {"reason": quoted[1], "message": message}
    return None


def _reason_of(status: Document) -> Reason:
    try:
        reason = Reason(status.get("reason"))
    except ValueError:
        return Reason.OTHER
    if reason is Reason.FORBIDDEN:
        return _recognise(status.get("message", ""), _WORDS_OF_FORBIDDEN, reason)
    return reason


def _recognise(message: str, patterns: dict[Reason, str], otherwise: Reason) -> Reason:
    for reason, pattern in patterns.items():
        if re.search(pattern, message):
            return reason
    return otherwise
