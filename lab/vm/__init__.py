"""A real Secure Boot machine under QEMU, with a simulated BMC and a stand-in GPU."""
