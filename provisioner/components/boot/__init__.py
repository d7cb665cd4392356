"""The next boot: its kernel and initramfs, the rival drivers, and the reboot itself."""
