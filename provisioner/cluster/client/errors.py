"""Why the cluster could not be read or changed."""


class ClusterError(Exception):
    """The cluster could not be read or changed."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason  # the API server's, such as NotFound; or Unreachable
