"""The faults of a fake machine's GPUs, and its kernel's log."""

from dataclasses import dataclass

from provisioner.components.health.probe import kernel_log

ADDRESSES = ("0000:17:00.0", "0000:27:00.0", "0000:37:00.0", "0000:47:00.0")
# Each is a path in `nvidia-smi -q -x`, with its value.
FLAGS = {
    "ecc": ("ecc_errors/volatile/dram_uncorrectable", "2"),
    "remap_pending": ("remapped_rows/remapped_row_pending", "Yes"),
    "remap_failure": ("remapped_rows/remapped_row_failure", "Yes"),
    "needs_reboot": ("gpu_recovery_action", "Reboot"),
}


@dataclass(frozen=True)
class GpuFault:
    """An Xid's number, or a key of FLAGS. What a repair does not cure shows again at once."""

    signal: int | str = 119
    gpu: int = 0  # its index
    cured_by: str | None = "reset"  # or "reboot", or None. A reboot cures what a reset does.

    @property
    def address(self):
        return ADDRESSES[self.gpu]


class GpuHealth:
    def __init__(self, machine):
        self._machine = machine
        self.faults = []  # those that the GPUs have now. Use `strike` to add one.
        self.with_next_boot = []  # faults that the next boot brings
        self.refuses_reset = False
        self.resets = []  # the addresses that each was for, including those that were refused
        self._log = []
        self._last_stamp = 0

    def strike(self, signal=119, gpu=0, cured_by="reset"):
        self._show(GpuFault(signal, gpu, cured_by))

    def _show(self, fault):
        if fault not in self.faults:
            self.faults.append(fault)
        if fault.signal not in FLAGS:
            uptime = self._machine.now().timestamp() - self._machine.booted
            self._last_stamp = max(uptime, self._last_stamp + 0.001)
            device = fault.address.removesuffix(".0")
            message = f"NVRM: Xid (PCI:{device}): {fault.signal}, pid=4711, name=python3, a fault"
            self._log.append(f"[{self._last_stamp:12.6f}] {message}")

    def reset(self, addresses):
        """Returns why it was refused, if it was."""
        self.resets.append(tuple(addresses))
        if self.refuses_reset:
            return f"GPU {addresses[0]} is currently in use by another process."
        for fault in [fault for fault in self.faults if fault.address in addresses]:
            if fault.cured_by == "reset":
                self.faults.remove(fault)
            else:
                self._show(fault)
        return ""

    def boot(self):
        lasting = [fault for fault in self.faults if not fault.cured_by] + self.with_next_boot
        self.faults, self.with_next_boot, self._log, self._last_stamp = [], [], [], 0
        for fault in lasting:
            self._show(fault)

    def replace_gpus(self):
        """A person's repair. The lines stay in the log."""
        self.faults = []

    def read_log(self):
        """As the probe returns it."""
        events = kernel_log.events_in("\n".join(self._log))
        return {"events": events, "booted": self._machine.booted, "error": "", "gap": ""}

    def show_flags(self, values_by_address):
        for fault in self.faults:
            if fault.signal in FLAGS and fault.address in values_by_address:
                path, value = FLAGS[fault.signal]
                values_by_address[fault.address][path] = value
