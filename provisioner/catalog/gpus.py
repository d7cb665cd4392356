"""What a PCI device id says about a GPU, and what a driver branch can do."""

from dataclasses import dataclass

from provisioner.packaging.catalog import Flavor

EITHER: tuple[Flavor, ...] = ("open", "proprietary")


@dataclass(frozen=True)
class Architecture:
    name: str
    flavors: tuple[Flavor, ...]
    first_branch: int = 0
    last_branch: int = 9999


# The first range that holds an id wins.
_ARCHITECTURES = (
    (0x0000, 0x133F, Architecture("Kepler", ("proprietary",), last_branch=470)),
    (0x1340, 0x1D80, Architecture("Maxwell or Pascal", ("proprietary",), last_branch=580)),
    (0x1D81, 0x1DFF, Architecture("Volta", ("proprietary",), last_branch=580)),
    (0x1E00, 0x1FFF, Architecture("Turing", EITHER)),
    (0x2180, 0x21FF, Architecture("Turing", EITHER)),
    (0x2342, 0x2342, Architecture("Grace Hopper", ("open",), 535)),
    (0x2348, 0x2348, Architecture("Grace Hopper", ("open",), 535)),
    (0x2300, 0x23FF, Architecture("Hopper", EITHER, 520)),
    (0x2000, 0x25FF, Architecture("Ampere", EITHER)),
    (0x2600, 0x28FF, Architecture("Ada", EITHER, 520)),
    (0x2900, 0xFFFF, Architecture("Blackwell or newer", ("open",), 570)),
)

MODELS = {
    "P100": (0x15F8,),
    "P40": (0x1B38,),
    "V100": (0x1DB1, 0x1DB4, 0x1DB5, 0x1DB6),
    "T4": (0x1EB8,),
    "A100": (0x20B0, 0x20B1, 0x20B2, 0x20B5, 0x20F1),
    "A30": (0x20B7,),
    "A10": (0x2236,),
    "A10G": (0x2237,),
    "H100": (0x2321, 0x2330, 0x2331),
    "H20": (0x2329,),
    "H200": (0x2335, 0x233B),
    "GH200": (0x2342, 0x2348),
    "L40S": (0x26B9,),
    "L4": (0x27B8,),
    "B200": (0x2901,),
    "GB200": (0x2941,),
    "RTX PRO 6000": (0x2BB5,),
    "GB10": (0x2E12,),
    "B300": (0x3182,),
    "GB300": (0x31C2,),
}

# Later than their architecture's: no earlier release of the open modules lists these devices.
FIRST_LISTED_BRANCH = {0x2BB5: 575, 0x2E12: 580, 0x3182: 580, 0x31C2: 580}

FIRST_OPEN_BRANCH = 515
OPEN_BY_DEFAULT_FROM = 560
LAST_PROPRIETARY_BRANCH = 610
FIRST_DRA_BRANCH = 580
STARTER_BRANCH = "580"  # the last that runs every GPU from Maxwell on

# The newest CUDA release that a branch runs.
CUDA = {535: "12.2", 550: "12.4", 570: "12.8", 580: "13.0", 595: "13.2", 610: "13.3", 615: "13.4"}


def architecture(device: int) -> Architecture:
    return next(found for first, last, found in _ARCHITECTURES if first <= device <= last)


def name_without_driver(device: int) -> str:
    """The model's short name or, if that is not known, the device's id."""
    return model(device) or f"10de:{device:04x}"


def model(device: int) -> str | None:
    return next((name for name, devices in MODELS.items() if device in devices), None)


def firmware_file(device: int) -> str:
    """What the GPU's system processor runs. A100 and A30 share Turing's."""
    is_early = architecture(device).name == "Turing" or 0x2080 <= device <= 0x20FF
    return "gsp_tu10x.bin" if is_early else "gsp_ga10x.bin"


def on_baseboard(device: int, found: int, nvswitches: int, is_nvlink5: bool) -> int | None:
    """How many GPUs the board must have. A guest that is given part of one sees fewer switches."""
    if is_nvlink5 and model(device) in ("B200", "B300"):
        return 8
    if model(device) in ("GB200", "GB300"):
        return 4 if found == 3 else None  # they come in pairs
    switches_per_board = {"Volta": 6, "Ampere": 6, "Hopper": 4}.get(architecture(device).name)
    if switches_per_board and nvswitches and nvswitches % switches_per_board == 0:
        return 8 * nvswitches // switches_per_board
    return None


def branch_flavors(branch: int) -> tuple[Flavor, ...]:
    """The module flavours that a branch has, NVIDIA's default first."""
    if branch > LAST_PROPRIETARY_BRANCH:
        return ("open",)
    if branch < FIRST_OPEN_BRANCH:
        return ("proprietary",)
    if branch >= OPEN_BY_DEFAULT_FROM:
        return ("open", "proprietary")
    return ("proprietary", "open")
