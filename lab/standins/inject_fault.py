#!/usr/bin/python3 -BS
"""Gives a GPU of this node a fault, or takes all faults away."""

import argparse
from typing import NamedTuple

import faults
from gpu_models import MODELS, Model
from machine import hardware


class Kind(NamedTuple):
    until: str
    meaning: str
    value: str = ""


_GSP_TIMEOUT = "119, pid=4242, name=python3, Timeout after 6s of waiting for RPC response from GSP!"
KINDS = {
    "ecc": Kind("reset", "VALUE uncorrectable errors in DRAM", "1"),
    "remap-pending": Kind("reset", "a row waits to be remapped (Ampere and later)"),
    "retirement-pending": Kind("reset", "a page waits to be retired (before Ampere)"),
    "repair-pending": Kind("reset", "a memory channel waits for its repair"),
    "recovery": Kind("reset", "the driver asks for the recovery action VALUE", "Reset"),
    "xid": Kind("reset", "the Xid VALUE is logged, and again after each failed cure", _GSP_TIMEOUT),
    "nvlinks-down": Kind("reset", "VALUE NVLinks are inactive", "2"),
    "remap-failure": Kind("service", "a row could not be remapped (Ampere and later)"),
    "sram-threshold": Kind("service", "too many errors in SRAM (Ampere and later)"),
    "inforom": Kind("service", "the infoROM is corrupt"),
    "narrow-link": Kind("service", "the PCIe link has VALUE lanes", "8"),
    "power-brake": Kind("service", "the power supply slows the GPU down"),
    "no-reset": Kind("service", "a reset is not supported, as in some virtual machines"),
    "bad-memory": Kind("service", "only `dcgmi diag`, from level 2, finds it"),
    "diag-skips": Kind("service", "`dcgmi diag` skips this GPU in the tests above level 1"),
    "diag-disconnects": Kind("service", "`dcgmi diag` loses its host engine"),
}
_FROM_AMPERE = ("remap-pending", "remap-failure", "sram-threshold", "repair-pending")


def _parser() -> argparse.ArgumentParser:
    rows = [f"  {name:19} {kind.until:8} {kind.meaning}" for name, kind in KINDS.items()]
    parser = argparse.ArgumentParser(
        prog="python -m lab fault DIR NODE",
        description=__doc__,
        epilog="\n".join(["faults, and what ends each unless --until is given:", *rows]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "name", metavar="FAULT", choices=[*KINDS, "none"], help="`none` takes all faults away"
    )
    parser.add_argument("value", metavar="VALUE", nargs="?")
    parser.add_argument("--gpu", type=int, default=0, metavar="INDEX")
    parser.add_argument("--until", choices=faults.CURES, help="the weakest cure that ends it")
    return parser


def _can_have(model: Model, has_switches: bool, name: str) -> bool:
    if name in _FROM_AMPERE:
        return not model.retires_pages
    if name == "retirement-pending":
        return model.retires_pages
    return has_switches or name != "nvlinks-down"


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if args.name == "none":
        faults.FILE.unlink(missing_ok=True)
        return
    machine, kind = hardware(), KINDS[args.name]
    if not 0 <= args.gpu < len(machine["gpus"]):
        parser.error(f"there is no GPU {args.gpu}: this node has {len(machine['gpus'])}")
    gpu = machine["gpus"][args.gpu]
    if not _can_have(MODELS[gpu["device"]], "switches" in machine, args.name):
        parser.error(f"this node's {gpu['name']} cannot have the fault {args.name}")
    value = args.value or kind.value
    if args.value and not kind.value:
        parser.error(f"{args.name} takes no VALUE")
    if kind.value.isdecimal() and not value.isdecimal():
        parser.error(f"the VALUE of {args.name} is a number")
    if args.name == "xid" and value.isdecimal():
        value += ", pid='<unknown>', name=<unknown>, Ch 00000001"
    until = "boot" if (args.name, value) == ("recovery", "Reboot") else kind.until
    faults.add(faults.Fault(args.name, args.gpu, args.until or until, value))


if __name__ == "__main__":
    main()
