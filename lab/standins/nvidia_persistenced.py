#!/usr/bin/python3 -B
"""nvidia-persistenced: forks, and keeps the GPUs in persistence mode for as long as it runs."""

import os
import signal
import sys

from machine import hardware, loaded_version, persistence_flag


def main(argv: list[str]) -> int:
    if not loaded_version():
        print("nvidia-persistenced failed to initialize. Check syslog for more details.")
        return 1
    modes = [word for word in argv if word.endswith("persistence-mode")]
    flags = [persistence_flag(slot) for slot in range(len(hardware()["gpus"]))]
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    if modes[-1:] != ["--no-persistence-mode"]:
        for flag in flags:
            flag.touch()
    if os.fork() == 0:
        with open("/proc/self/comm", "w") as name:
            name.write("nvidia-persistenced")
        with open("/dev/nvidia0"):
            signal.sigwait([signal.SIGTERM])
        for flag in flags:
            flag.unlink(missing_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
