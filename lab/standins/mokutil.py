#!/usr/bin/python3 -B
"""mokutil 0.6, with its exit codes."""

import hashlib
import shutil
import sys
from pathlib import Path

from mok import ENROLLED, NEW, PASSWORD, describe, name_of


def state(key: Path) -> str:
    if (ENROLLED / name_of(key)).exists():
        return "is already enrolled"
    return "is already in the enrollment request" if (NEW / name_of(key)).exists() else ""


def main(option: str, *argv: str) -> int:
    key = Path(argv[0] if argv else "")
    if option == "--sb-state":
        print("SecureBoot enabled")
    elif option in ("--list-new", "--list-enrolled"):
        for index, path in enumerate((NEW if "new" in option else ENROLLED).glob("*"), 1):
            print(f"[key {index}]\nSHA1 Fingerprint: {path.name}")
            print(describe(path, "-noout", "-text"))
    elif option == "--test-key":
        print(key, state(key) or "is not enrolled")
        return bool(state(key))
    elif option == "--generate-hash":
        print("input password: \ninput password again: ")
        first, second = input(), input()
        print("$6$lab$" + hashlib.sha512(first.encode()).hexdigest())
        return first != second
    elif option == "--import" and state(key):
        print("SKIP:", key, state(key))
    elif option == "--import":
        NEW.mkdir(parents=True, exist_ok=True)
        shutil.copy(key, NEW / name_of(key))
        shutil.copy(argv[argv.index("--hash-file") + 1], PASSWORD)
    elif option == "--delete" and (NEW / name_of(key)).exists():
        (NEW / name_of(key)).unlink()
        print(f"Removed {key} from MokNew")
    elif option == "--revoke-import":
        shutil.rmtree(NEW, ignore_errors=True)
    elif option not in ("--db", "--timeout"):
        print(f"mokutil: unrecognized option '{option}'", file=sys.stderr)
        return 255
    return 0


if __name__ == "__main__":
    sys.exit(int(main(*sys.argv[1:])))
