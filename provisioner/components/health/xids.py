"""What each Xid and SXid means. docs/health.md's tables are made from this.

The classes follow NVIDIA's catalogue of October 2025, and its guide to Fabric Manager.
"""

from dataclasses import dataclass
from enum import Enum


class XidClass(Enum):
    APPLICATION = "application"  # a program has failed, and the GPU goes on
    NOTICE = "notice"  # it asks for nothing by itself
    RESET = "reset"
    REBOOT = "reboot"
    SERVICE = "service"


@dataclass(frozen=True)
class Xid:
    codes: tuple[int, ...]
    meaning: str  # it goes on from "the GPU has"
    kind: XidClass


CLEAN_UP = 45
NVLINK5 = tuple(range(144, 151))
RECOVERY_ACTION = 154  # its class is that of the action which its line names

_COPY_ENGINES = (39, 40, 41, 70, 71, 72, 75, 76, 77, 85, *range(126, 136))
_MEDIA_ENGINES = (60, 68, 82, 83, 84, 86, 88, 89, *range(96, 106), 139, 142)

XIDS = (
    Xid((8, 43), "a stopped channel", XidClass.APPLICATION),
    Xid((11, 25, 32, 80), "a corrupt command stream", XidClass.APPLICATION),
    Xid((13, 69), "an exception in the graphics engine", XidClass.APPLICATION),
    Xid((31,), "a page fault", XidClass.APPLICATION),
    Xid(_COPY_ENGINES, "an exception in a copy engine", XidClass.APPLICATION),
    Xid(_MEDIA_ENGINES, "an exception in a video or image engine", XidClass.APPLICATION),
    Xid((94,), "a contained memory error", XidClass.APPLICATION),
    Xid((137,), "a forbidden access over NVLink", XidClass.APPLICATION),
    Xid((37, 38, 44, 66, 67), "an error that the driver recovers from", XidClass.NOTICE),
    Xid((CLEAN_UP,), "cleaned up after a killed job or another Xid", XidClass.NOTICE),
    Xid((63,), "recorded a row remap or a page retirement", XidClass.NOTICE),
    Xid((92,), "many corrected memory errors", XidClass.NOTICE),
    Xid((93,), "wear of the infoROM", XidClass.NOTICE),
    Xid((106, 107), "a test message", XidClass.NOTICE),
    Xid((121,), "a corrected error on the link to the CPU", XidClass.NOTICE),
    Xid((141, 152, 153), "an error in CUDA's fast path or in the DLA", XidClass.NOTICE),
    Xid((157, 160, 161), "retired a unit or a channel, or failed to", XidClass.NOTICE),
    Xid((171, 172), "details of an Xid 48", XidClass.NOTICE),
    Xid((46, 158), "a fatal timeout", XidClass.RESET),
    Xid((48,), "a double-bit ECC error", XidClass.RESET),
    Xid((62,), "a halted microcontroller", XidClass.RESET),
    Xid((74, 155), "an NVLink error", XidClass.RESET),
    Xid((95,), "an uncontained memory error", XidClass.RESET),
    Xid((109,), "a timeout in a context switch", XidClass.RESET),
    Xid((110,), "a security fault", XidClass.RESET),
    Xid((119,), "a timeout of the GSP", XidClass.RESET),
    Xid((120,), "an error of the GSP", XidClass.RESET),
    Xid((136,), "failed to train a link", XidClass.RESET),
    Xid((140,), "an unrecovered ECC error", XidClass.RESET),
    Xid((143,), "failed to initialise", XidClass.RESET),
    Xid(NVLINK5, "a fatal NVLink 5 error", XidClass.RESET),
    Xid((156,), "a retired unit", XidClass.RESET),
    Xid((79,), "fallen off the bus", XidClass.REBOOT),
    Xid((151,), "failed to rotate its keys", XidClass.REBOOT),
    Xid((54,), "a missing power cable", XidClass.SERVICE),
    Xid((64,), "a failed row remap or page retirement", XidClass.SERVICE),
)

SWITCH_LOST = Xid(
    (12020, 22003, 22011, *range(23001, 23018)), "a fatal error in all its ports", XidClass.REBOOT
)
# For every other SXid that calls itself fatal.
PORT_LOST = Xid((), "a fatal error in a port", XidClass.RESET)

BY_CODE = {code: xid for xid in XIDS for code in xid.codes}
