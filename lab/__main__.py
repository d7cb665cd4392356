"""python -m lab up | exec | klog | fault | down | clean"""

import argparse
import subprocess
import sys
from pathlib import Path

from lab import nodes
from lab.host import LabError, say
from lab.systems import HARDWARE, SYSTEMS, why_it_cannot_converge


def _run_stand_in(folder: Path, node: str, *argv: str) -> int:
    lab = nodes.Lab.open(folder)
    if not isinstance(lab, nodes.Lab):
        raise LabError("this lab is a VM with a kernel of its own: use a lab of containers")
    return subprocess.run(lab.command(node, *argv), stdin=subprocess.DEVNULL).returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab", description="Throwaway GPU nodes.")
    commands = parser.add_subparsers(dest="command", required=True)
    up = commands.add_parser("up", help="boot bare nodes and write their inventories in DIR")
    enter = commands.add_parser("exec", help="run a command on a node, as root")
    klog = commands.add_parser("klog", help="append a line to this boot's kernel log on a node")
    fault = commands.add_parser("fault", help="give one of a node's GPUs a fault")
    down = commands.add_parser("down", help="remove the nodes")
    commands.add_parser("clean", help="remove every lab, and the cached images and packages")
    for command in (up, enter, klog, fault, down):
        command.add_argument("folder", metavar="DIR", type=Path)
    up.add_argument("--os", required=True, choices=SYSTEMS)
    up.add_argument("--hardware", default="a100-pcie", choices=HARDWARE)
    up.add_argument("--count", type=int, default=1, metavar="N")
    up.add_argument(
        "--slurm", action="store_true", help="make them a Slurm cluster, with a node named login"
    )
    up.add_argument(
        "--unconverged", action="store_true", help="also boot nodes that apply cannot finish"
    )
    for command in (enter, klog, fault):
        command.add_argument("node", metavar="NODE")
    klog.add_argument("line", metavar="LINE", help="a pasted stamp or `kernel: ` is dropped")
    fault.add_argument(
        "argv", metavar="FAULT", nargs=argparse.REMAINDER, help="--help after NODE lists them"
    )
    enter.add_argument("argv", metavar="-- COMMAND", nargs=argparse.REMAINDER)
    args = parser.parse_args()

    try:
        if args.command == "exec":
            if not args.argv:
                enter.error("give a command after --")
            return subprocess.run(
                nodes.Lab.open(args.folder).command(args.node, *args.argv)
            ).returncode
        if args.command == "klog":
            return _run_stand_in(args.folder, args.node, nodes.LOG_A_LINE, args.line)
        if args.command == "fault":
            return _run_stand_in(args.folder, args.node, nodes.INJECT_A_FAULT, *args.argv)
        if args.command == "clean":
            nodes.clean()
        elif args.command == "down":
            nodes.down(args.folder)
        else:
            if not 1 <= args.count <= 250:
                up.error("--count must be between 1 and 250")
            reason = why_it_cannot_converge(SYSTEMS[args.os], args.hardware)
            if reason and not args.unconverged:
                up.error(reason)
            if not HARDWARE[args.hardware]["gpus"]:
                say("these nodes have no GPU, so `apply` reports gpus.none and changes nothing")
            lab = nodes.up(args.folder, args.os, args.hardware, args.count, slurm=args.slurm)
            say(f"{', '.join(lab.addresses)} up; the inventory is {args.folder / 'inventory.yaml'}")
    except LabError as error:
        say(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
