import socket

import pytest

from lab.ports import reserved_port


def test_a_reserved_port_is_kept_from_clients_and_serves_a_server():
    with reserved_port() as port:
        with socket.socket() as client, pytest.raises(OSError, match="in use"):
            client.bind(("127.0.0.1", port))
        with socket.create_server(("127.0.0.1", port)) as server:
            socket.create_connection(("127.0.0.1", port)).close()
            accepted, _ = server.accept()
            assert accepted.getsockname()[1] == port
            accepted.close()
