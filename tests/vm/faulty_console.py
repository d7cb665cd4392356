"""Attach to the VM's console through its BMC, with a fault. Runs in the lab's folder.

faulty_console.py FAULT BMC_PORT MONITOR_PORT
"""

import os
import select
import socket
import subprocess
import sys
import tty

import pexpect


def main(fault, bmc, monitor):
    tty.setraw(0)
    sol = f"ipmitool -I lanplus -C 3 -H 127.0.0.1 -p {bmc} -U admin -f vm/bmc_password sol"
    subprocess.run([*sol.split(), "deactivate"], capture_output=True)
    link, heard = pexpect.spawn(f"{sol} activate"), b""
    while True:
        for ready in select.select([0, link], [], [])[0]:
            if ready == 0:
                keys = os.read(0, 1024)
                link.send(b"x" + keys if fault == "garbles" and len(keys) > 4 else keys)
                continue
            data = link.read_nonblocking(4096)
            heard = heard[-200:] + data
            if fault == "resets" and b"Press any key" in heard:
                with socket.create_connection(("127.0.0.1", int(monitor))) as button:
                    button.sendall(b"system_reset\n")
                    link.expect("BdsDxe", timeout=120)
                fault = "none"
            elif fault != "silent":
                os.write(1, data)


if __name__ == "__main__":
    main(*sys.argv[1:])
