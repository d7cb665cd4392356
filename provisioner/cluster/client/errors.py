"""Why the cluster could not be read or changed."""

from enum import Enum


class Reason(Enum):
    """The kinds of failure that callers tell apart."""

    # These values are the API's own, from the `reason` of a Status.
    NOT_FOUND = "NotFound"
    ALREADY_EXISTS = "AlreadyExists"
    CONFLICT = "Conflict"  # the object has changed since it was read
    UNAUTHORIZED = "Unauthorized"  # the credentials are rejected
    FORBIDDEN = "Forbidden"  # refused, for a cause that has no member of its own below
    TOO_MANY_REQUESTS = "TooManyRequests"  # also how a disruption budget refuses an eviction
    INTERNAL_ERROR = "InternalError"
    TIMEOUT = "Timeout"  # the server gave up on the request, or we gave up on the program

    # The API has no word for these.
    ACCESS_DENIED = "AccessDenied"  # the user lacks a right
    POD_SECURITY = "PodSecurity"  # the namespace does not admit so privileged a pod
    UNTRUSTED_CERTIFICATE = "UntrustedCertificate"
    UNREACHABLE = "Unreachable"
    OTHER = "Other"


class ClusterError(Exception):
    """The message is for people. Decisions read `reason`."""

    def __init__(self, message: str, reason: Reason = Reason.OTHER) -> None:
        super().__init__(message)
        self.reason = reason

    @property
    def is_unreachable(self) -> bool:
        return self.reason in (Reason.UNREACHABLE, Reason.TIMEOUT)
