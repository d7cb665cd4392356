"""Ask a running container runtime which handlers it has.

`containerd config dump` shows files, not the daemon, and nodes rarely have crictl. This is the one
gRPC call that is needed, written out: RuntimeService.Status with verbose set.
"""

import json
import socket
import struct
from typing import Any, Dict, Iterator, Optional, Tuple

# HTTP/2's frame types, and then its flags.
_DATA, _HEADERS, _RESET, _SETTINGS, _GO_AWAY, _WINDOW = 0, 1, 3, 4, 7, 8
_END_STREAM, _END_HEADERS = 1, 4
_ROOM = struct.pack(">I", 1 << 24)  # a flow-control window that holds any answer
_INITIAL_WINDOW_SIZE = b"\x00\x04"
# gRPC's five-byte prefix, then the protobuf message StatusRequest{verbose: true}.
_VERBOSE_REQUEST = b"\x00\x00\x00\x00\x02\x08\x01"


def handlers(address: str) -> Optional[Dict[str, Any]]:
    """The default handler's name and each handler's options, or None without an answer."""
    try:
        message = _status(address)
        info = [dict(_fields(entry)) for number, entry in _fields(message) if number == 2]
        config = next(json.loads(pair[2].decode()) for pair in info if pair[1] == b"config")
        section = config["containerd"]
        return {
            "default": section["defaultRuntimeName"],
            "options": {name: r.get("options") or {} for name, r in section["runtimes"].items()},
        }
    except (OSError, ValueError, LookupError, StopIteration, struct.error):
        return None


def _frame(kind: int, flags: int, stream: int, body: bytes) -> bytes:
    return struct.pack(">I", len(body))[1:] + struct.pack(">BBI", kind, flags, stream) + body


def _status(address: str) -> bytes:
    headers = b"".join(
        bytes([0, len(name)]) + name + bytes([len(value)]) + value
        for name, value in (
            (b":method", b"POST"),
            (b":scheme", b"http"),
            (b":path", b"/runtime.v1.RuntimeService/Status"),
            (b":authority", b"localhost"),
            (b"content-type", b"application/grpc"),
            (b"te", b"trailers"),
        )
    )
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        connection.connect(address)
        connection.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + _frame(_SETTINGS, 0, 0, _INITIAL_WINDOW_SIZE + _ROOM)
            + _frame(_WINDOW, 0, 0, _ROOM)
            + _frame(_HEADERS, _END_HEADERS, 1, headers)
            + _frame(_DATA, _END_STREAM, 1, _VERBOSE_REQUEST)
        )
        body = b""
        with connection.makefile("rb") as stream:
            while True:
                size, kind, flags, _ = struct.unpack(">IBBI", b"\x00" + stream.read(9))
                payload = stream.read(size)
                if kind == _DATA:
                    body += payload
                ended = kind in (_DATA, _HEADERS) and flags & _END_STREAM
                if ended or kind in (_RESET, _GO_AWAY):
                    return body[5:]


def _varint(data: bytes, position: int) -> Tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        value |= (byte & 0x7F) << shift
        shift += 7
        position += 1
        if byte < 0x80:
            return value, position


def _fields(message: bytes) -> Iterator[Tuple[int, bytes]]:
    """A protobuf message's length-delimited fields."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        size, position = _varint(message, position)
        if tag & 7 == 2:
            yield tag >> 3, message[position : position + size]
            position += size
