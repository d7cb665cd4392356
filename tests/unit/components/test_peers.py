"""The odd one out: which GPUs are warned of, and which differences are no alarm."""

import sys

import pytest

from provisioner.components.facts import parse
from provisioner.components.health.peers import odd_ones_out
from tests.unit.gpu_nodes import ECC, IDLE, MIG, NARROW, POWER, WIDTH, address, node, reply

# One letter for each GPU. A dot is a healthy one at x16, without a bridge.
GPUS = {
    ".": {},
    "8": NARROW,
    "4": {WIDTH: "4x"},
    "i": IDLE,
    "n": IDLE | NARROW,
    "?": {WIDTH: "N/A", "vbios_version": "Unknown Error", POWER: "N/A", "nvlinks": None},
    "B": {"nvlinks": 12},
    "b": {"nvlinks": 8},
    "M": MIG,
    "v": {"vbios_version": "92.00.90.00.08"},
    "w": {"vbios_version": "92.00.A0.00.05"},
    "e": {ECC: "Disabled"},
    "p": {POWER: "250.00 W"},
    "o": {"board_part_number": "900-21001-0120-130", "vbios_version": "92.00.90.00.08"},
    "O": {"board_part_number": "900-21001-0120-130", **NARROW},
    "m": {"pci/pci_sub_system_id": "16F310DE", "vbios_version": "95.02.3C.00.02"},
    "g": {"gpu_virtualization_mode/virtualization_mode": "Pass-Through", **NARROW},
    "L": {"product_name": "NVIDIA L40S", POWER: "350.00 W", **NARROW},
}


def warnings(fleet, nvswitches=0, settings=None):
    """`fleet` has a word for each node. `settings` are by the node's place in it."""
    members = [
        (
            node(str(number), **(settings or {}).get(number, {})),
            parse(reply([GPUS[letter] for letter in word], number, nvswitches=nvswitches)),
        )
        for number, word in enumerate(fleet.split())
    ]
    found = odd_ones_out(members)
    assert found == odd_ones_out(members[::-1])
    return found


def marked(fleet, **more):
    """The fleet, with ^ for each GPU that is warned of, and a dash for the others."""
    found, words = warnings(fleet, **more), []
    for number, word in enumerate(fleet.split()):
        odd = {gpu for finding in found.get(str(number), ()) for gpu in finding.gpus}
        words.append("".join("^" if address(slot) in odd else "-" for slot in range(len(word))))
    return " ".join(words)


ODD = {
    "a narrow link within one node": ("..8.", "--^-"),
    "a narrow link in the fleet": (".... .8.. ....", "---- -^-- ----"),
    "a narrow link in one of two nodes": (".8.. ....", "-^-- ----"),
    "a narrow link among cloud GPUs": ("8 8 4", "- - ^"),
    "a whole node": ("88 .. ..", "^^ -- --"),
    "the narrower of two GPUs": (".8", "-^"),
    "the narrower of two nodes' only GPUs": ("8 .", "^ -"),
    "a wide link where the other nodes have a narrow one": ("8 8 8 .", "- - - ^"),
    "a busy GPU beside idle ones that are wider": ("ii8i", "--^-"),
    "a slot that is narrow by design, and narrower in one node": ("...8 ...4", "---- ---^"),
    "two nodes of four with the same narrow slot": ("..8 ..8 ... ...", "--^ --^ --- ---"),
    "many nodes with it, among many more": (".8 " * 3 + ".. " * 6, "-^ " * 3 + "-- " * 6),
    "a narrow link on another board": ("...O", "---^"),
    "fewer NVLinks": ("BBbB", "--^-"),
    "the one of two GPUs with fewer NVLinks": ("bB", "^-"),
    "a lost bridge, where only some cards have one": ("BB.. BB.. ....", "---- ---- ^^--"),
    "a lost bridge in one of two such nodes": ("BB.. ....", "---- ^^--"),
    "a VBIOS": ("..v.", "--^-"),
    "a node's VBIOS": (".. vv ..", "-- ^^ --"),
    "a third VBIOS in a fleet that is half updated": (". . v v w", "- - - - ^"),
    "a GPU that its node's update has missed": ("... vvv vv. ...", "--- --- --^ ---"),
    "the ECC mode": ("e..", "^--"),
    "a power limit": (". p .", "- ^ -"),
}
NO_ALARM = {
    "cloud GPUs at x8": "88 88 88",
    "an idle GPU's narrow link": "...n ....",
    "a busy GPU beside idle ones that are narrower": "n n n .",
    "a narrow slot in every node": "...8 ...8",
    "a narrow slot in every node, of which one is busy": "...8 ...n ...n",
    "two builds, of which one has a narrow slot": "...8 ...8 ...8 .... .... ....",
    "bridges on the same cards of every node": "BB. BB.",
    "a bridge on a few of one node's cards": "BB....",
    "an even split in a node": "..88",
    "an even split of two nodes": "88 ..",
    "an even split of four nodes": "8 8 . .",
    "two GPUs with a VBIOS each": ".v",
    "a fleet that is well into an update": ". . . v v",
    "what could not be read": "..?. ???? ???? ....",
    "MIG, and its bridge's other end": "BBBB BBBB M.BB",
    "another board's VBIOS": "...o",
    "another maker's VBIOS": "...m",
    "a cloud guest beside servers": ". . g",
    "another model in the node": "...L",
    "another model in the fleet": ". . L",
    "another number of GPUs": ".. .. 8888",
}


@pytest.mark.parametrize("name", ODD)
def test_what_differs_from_its_like_is_warned_of(name):
    fleet, expected = ODD[name]
    assert marked(fleet) == expected.strip()


@pytest.mark.parametrize("name", NO_ALARM)
def test_what_differs_by_design_is_no_alarm(name):
    assert warnings(NO_ALARM[name]) == {}


def test_behind_a_switch_mig_excuses_only_its_own_gpu():
    assert marked("MBBBb", nvswitches=6) == "----^"


@pytest.mark.parametrize(
    ("fleet", "settings"),
    [
        ("88 .. ..", {"group": ["cloud"]}),
        ("88 .. ..", {"gpus": {"pcie_width": 8}}),
        ("bb BB BB", {"gpus": {"nvlinks": 8}}),
        ("pp .. ..", {"health": {"ignore": ["health.odd_one_out"]}}),
        ("pp .. ..", {"health": {"enabled": False}}),
    ],
)
def test_the_inventory_can_say_that_a_difference_is_meant(fleet, settings):
    assert marked(fleet) == "^^ -- --"
    assert marked(fleet, settings={0: settings}) == "-- -- --"


def test_a_declared_width_leaves_the_other_comparisons():
    assert marked("8..p", settings={0: {"gpus": {"pcie_width": 8}}}) == "---^"


def test_a_warning_names_its_gpus_their_serials_the_others_and_what_to_do():
    narrow, capped = warnings(".... .... 8.pp")["2"]
    assert narrow.summary.splitlines() == [
        "GPU 0000:17:00.0 has a PCIe link of x8, where 11 GPUs like it have a PCIe link of x16: "
        "check the seating of the card and its riser, or declare gpus.pcie_width",
        "0000:17:00.0: serial 1650000000200",
    ]
    assert capped.gpus == ("0000:37:00.0", "0000:47:00.0")
    assert "of 250 W, where 10 GPUs like them have a power limit of 300 W" in capped.summary
    assert (narrow.id, narrow.severity, narrow.fix) == ("health.odd_one_out", "warning", None)


def test_the_work_grows_no_faster_than_the_fleet():
    """Lines are counted, since a clock would measure the other tests too."""
    kinds = [parse(reply([GPUS[letter] for letter in word])) for word in ["....", "8vep"]]

    def lines_run(size):
        fleet = [(node(str(number)), kinds[number % 10 == 0]) for number in range(size)]
        events, before = [], sys.gettrace()

        def trace(frame, event, argument):
            events.append(event)
            return trace

        sys.settrace(trace)
        try:
            assert len(odd_ones_out(fleet)) == size / 10
        finally:
            sys.settrace(before)
        return len(events)

    assert lines_run(10) * 10 >= lines_run(100)
