"""Attach to the VM's serial port, with a fault.

faulty_console.py FAULT SERIAL_PORT MONITOR_PORT
"""

import os
import select
import socket
import sys
import tty


def main(fault, serial, monitor):
    tty.setraw(0)
    link, heard = socket.create_connection(("127.0.0.1", int(serial))), b""
    while True:
        for ready in select.select([0, link], [], [])[0]:
            if ready == 0:
                keys = os.read(0, 1024)
                link.sendall(b"x" + keys if fault == "garbles" and len(keys) > 4 else keys)
                continue
            data = link.recv(4096)
            heard = heard[-200:] + data
            if fault == "resets" and b"Press any key" in heard:
                with socket.create_connection(("127.0.0.1", int(monitor))) as button:
                    button.sendall(b"system_reset\n")
                    while b"BdsDxe" not in heard[-4200:].partition(b"Press any key")[2]:
                        heard += link.recv(4096)
                fault = "none"
            elif fault != "silent":
                os.write(1, data)


if __name__ == "__main__":
    main(*sys.argv[1:])
