"""The output of `nvidia-imex-ctl -N`: the domain's nodes, and the state of each connection."""

import re
from dataclasses import dataclass

CONNECTED = "C"
OTHER_VERSION = "!V!"
OTHER_NODE_MAP = "!M!"
NOT_AUTHENTICATED = "!A!"
# The local node's address stands between asterisks. Early releases of branch 570 show no version.
_NODE = re.compile(r"(?m)^Node #\d+ *([-*]) (\S+)[ *]+- (\S+)(?: +- Version: *([^\s-]\S*)?)?")
_ROW = re.compile(r"(?m)^ +\d+ +(\S.*)$")


@dataclass(frozen=True)
class Peer:
    address: str
    status: str
    version: str  # empty if it did not answer, or the release shows none
    is_local: bool
    links: tuple[str, ...]  # what it says of its connection to each node, in the table's order

    @property
    def is_ready(self) -> bool:
        return self.status == "READY"


def parse_table(text: str) -> tuple[Peer, ...]:
    """Empty unless there is a cell for every pair of nodes."""
    listing, _, matrix = text.partition("From\\To")
    _column_numbers, _, body = matrix.partition("\n")
    nodes = _NODE.findall(listing)
    rows = [tuple(row.split()) for row in _ROW.findall(body)]
    if len(rows) != len(nodes) or any(len(row) != len(nodes) for row in rows):
        return ()
    return tuple(
        Peer(address, status, version, mark == "*", row)
        for (mark, address, status, version), row in zip(nodes, rows, strict=True)
    )
