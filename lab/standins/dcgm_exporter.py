#!/usr/bin/python3 -BS
"""dcgm-exporter [-a HOST:PORT]: serves one metric of each GPU."""

import argparse
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer

import nvml

METRIC = "DCGM_FI_DEV_GPU_TEMP"


class Metrics(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/metrics":
            self.send_error(404)
            return
        lines = [f"# HELP {METRIC} GPU temperature (in C).", f"# TYPE {METRIC} gauge"]
        for index, gpu in enumerate(nvml.started_gpus()):
            labels = f'gpu="{index}",UUID="{gpu.uuid}",device="nvidia{index}"'
            lines.append(f"{METRIC}{{{labels}}} 31")
        self.send_response(200)
        self.end_headers()
        self.wfile.write("\n".join([*lines, ""]).encode())


def main() -> None:
    parser = argparse.ArgumentParser(prog="dcgm-exporter")
    parser.add_argument("-f", "--collectors")
    parser.add_argument("-a", "--address", default=":9400")
    host, _, port = parser.parse_args().address.rpartition(":")
    try:
        nvml.driver_version()
        nvml.started_gpus()
    except nvml.Refusal as refusal:
        sys.exit(str(refusal))
    Path("/proc/self/comm").write_text("dcgm-exporter")
    TCPServer.allow_reuse_address = True
    with open("/dev/nvidia0"), TCPServer((host, int(port)), Metrics) as server:
        server.serve_forever()


if __name__ == "__main__":
    main()
