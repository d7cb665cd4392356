"""Runs QEMU with an H100 on its bus: configuration space, and nothing behind it.

No emulated device can take NVIDIA's vendor id, so this answers for QEMU's x-pci-proxy-dev.

    gpu.py qemu-system-x86_64 ...
"""

import socket
import struct
import subprocess
import sys

_HEADER = struct.Struct("i4xQ")  # the command, and the size of what follows
_SYNC_MEMORY, _RETURN, _WRITE, _READ, _SET_INTERRUPT = 0, 1, 2, 3, 6
_COMMAND_REGISTER = 4


def serve(link: socket.socket) -> None:
    space = bytearray(4096)
    struct.pack_into("<HH4xI", space, 0, 0x10DE, 0x2330, 0x030200A1)
    with link.makefile("rb") as stream:
        while header := stream.read(_HEADER.size):
            command, size = _HEADER.unpack(header)
            body, value = stream.read(size), 0
            if command in (_READ, _WRITE):
                address, written, length = struct.unpack_from("IIi", body)
                value = int.from_bytes(space[address : address + length], "little")
                if command == _WRITE and address == _COMMAND_REGISTER:
                    space[address] = written & 0xFF
            if command not in (_SYNC_MEMORY, _SET_INTERRUPT):
                link.sendall(_HEADER.pack(_RETURN, 8) + struct.pack("Q", value))


if __name__ == "__main__":
    ours, theirs = socket.socketpair()
    device = ("-device", f"x-pci-proxy-dev,id=gpu,addr=0x17,fd={theirs.fileno()}")
    with subprocess.Popen([*sys.argv[1:], *device], pass_fds=[theirs.fileno()]):
        theirs.close()
        serve(ours)
