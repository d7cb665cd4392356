"""Ports on loopback for servers that must be told their port before they start."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reserved_port() -> Iterator[int]:
    """A TCP port that the kernel gives to nobody else, but on which a server can listen.

    A port that was merely free a moment ago can be taken by any outgoing connection meanwhile. This
    one stays bound. Since it does not listen, a server that sets SO_REUSEADDR too may share it.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
