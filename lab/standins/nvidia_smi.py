#!/usr/bin/python3 -BS
"""nvidia-smi, answering from the loaded module, the installed library and the hardware."""

import sys
from collections.abc import Iterable

import nvml
import smi_changes
import smi_listings
import smi_mig
import smi_query
import smi_xml
from gpu_state import Gpu
from machine import hardware
from nvml import Refusal

INFOROM_IS_CORRUPT = 14
SHORT_NAMES = {
    "--id": "-i",
    "--query": "-q",
    "--xml-format": "-x",
    "--gpu-reset": "-r",
    "--list-gpus": "-L",
    "--persistence-mode": "-pm",
    "--power-limit": "-pl",
    "--compute-mode": "-c",
    "--ecc-config": "-e",
    "--multi-instance-gpu": "-mig",
    "--status": "-s",
}
WITH_A_VALUE = (
    "-i",
    "-pm",
    "-pl",
    "-c",
    "-e",
    "-mig",
    "-cgi",
    "-cci",
    "-gi",
    "-p2p",
    "--query-gpu",
    "--format",
)


def parse(argv: list[str]) -> dict[str, str]:
    options, words = {}, iter(argv)
    for word in words:
        name, _, value = word.partition("=")
        name = SHORT_NAMES.get(name, name)
        if name in WITH_A_VALUE and not value:
            value = next(words, "")
        options[name] = value
    return options


def select(gpus: list[Gpu], ids: str | None) -> dict[int, Gpu]:
    """The GPUs that -i names, by their index."""
    if ids is None:
        return dict(enumerate(gpus))
    indexes = {
        name.lower(): index
        for index, gpu in enumerate(gpus)
        for name in (str(index), gpu.serial, gpu.uuid, gpu.address, gpu.bus_id)
    }
    wanted = ids.lower().split(",")
    if any(name not in indexes for name in wanted):
        raise Refusal(6, "No devices were found")
    return {indexes[name]: gpus[indexes[name]] for name in wanted}


def answer(options: dict[str, str], gpus: dict[int, Gpu], driver: str) -> Iterable[str]:
    if "mig" in options:
        return smi_mig.answer(options, gpus)
    match sorted(options.keys() - {"-i"}):
        case []:
            return [smi_listings.banner(driver)]
        case ["--format", "--query-gpu"]:
            fields = options["--query-gpu"].split(",")
            return smi_query.table(gpus, driver, fields, options["--format"])
        case ["-q", "-x"]:
            lost = [smi_listings.no_handle(n, gpu) for n, gpu in gpus.items() if gpu.is_lost]
            others = {index: gpu for index, gpu in gpus.items() if not gpu.is_lost}
            return [*lost, *smi_xml.document(others, driver, nvml.jobs())]
        case ["-L"]:
            return smi_listings.gpus_and_instances(gpus)
        case ["-s", "nvlink"]:
            return smi_listings.nvlinks(gpus)
        case ["-p2p", "topo"] if options["-p2p"] == "r":
            return smi_listings.peer_to_peer(len(gpus), hardware()["peers"])
        case ["-r"]:
            return smi_changes.reset(gpus, with_switches="-i" not in options)
        case ["-pm"]:
            return smi_changes.set_persistence(gpus, options["-pm"])
        case ["-pl"]:
            return smi_changes.set_power_limit(gpus, options["-pl"])
        case ["-c"]:
            return smi_changes.set_compute_mode(gpus, options["-c"])
        case ["-e"]:
            return smi_changes.set_ecc(gpus, options["-e"])
        case ["-mig"]:
            return smi_changes.set_mig_mode(gpus, options["-mig"])
    raise Refusal(2, "Invalid combination of input arguments. Please run 'nvidia-smi -h' for help.")


def main(argv: list[str]) -> int:
    options = parse(argv)
    try:
        driver = nvml.driver_version()
        gpus = select(nvml.started_gpus(), options.get("-i"))
        for line in answer(options, gpus, driver):
            print(line)
    except Refusal as refusal:
        print(refusal)
        return refusal.code
    corrupt = [gpu for gpu in gpus.values() if gpu.has("inforom")]
    # The XML has no such warning, and exits with 0.
    if corrupt and options.keys() <= {"-i"}:
        for gpu in corrupt:
            print(f"WARNING: infoROM is corrupted at gpu {gpu.address.upper()}", file=sys.stderr)
        return INFOROM_IS_CORRUPT
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
