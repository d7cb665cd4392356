#!/usr/bin/python3 -B
"""dkms. A build needs the kernel's headers and a compiler."""

import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from machine import hardware, is_redhat, kernels, output

TREE = Path("/var/lib/dkms/nvidia")
MODULES = ("nvidia", "nvidia-uvm", "nvidia-peermem")


def module_path(kernel: str, name: str) -> Path:
    return Path("/lib/modules", kernel, "extra" if is_redhat() else "updates/dkms", f"{name}.ko")


def signature(module: Path) -> bytes:
    """A real one, for the node's own modinfo to read. A pair that is not whole is made anew."""
    read = (
        "mok_signing_key=$0 mok_certificate=$1; "
        "for file in /etc/dkms/framework.conf /etc/dkms/framework.conf.d/*.conf; do "
        '[ ! -e "$file" ] || . "$file"; done; echo "$mok_signing_key" "$mok_certificate"'
    )
    ubuntu = ("/var/lib/shim-signed/mok/MOK.priv", "/var/lib/shim-signed/mok/MOK.der")
    defaults = ("/var/lib/dkms/mok.key", "/var/lib/dkms/mok.pub") if is_redhat() else ubuntu
    key, certificate = output("sh", "-c", read, *defaults).split()
    if not (Path(key).exists() and Path(certificate).exists()):
        Path(key).parent.mkdir(parents=True, exist_ok=True)
        request = f"req -x509 -nodes -keyout {key} -outform DER -out {certificate} -subj"
        output("openssl", *request.split(), "/CN=DKMS module signing key/")
    sign = f"cms -sign -binary -noattr -nocerts -outform DER -signer {certificate} -inkey {key} -in"
    signed = subprocess.check_output(["openssl", *sign.split(), module])
    return signed + struct.pack(">2xB5xI", 2, len(signed)) + b"~Module signature appended~\n"


def finds_ofed(kernel: str) -> bool:
    """As the driver's conftest.sh does. Without OFED, nvidia-peermem is built as a stub."""
    folders = (f"/lib/modules/{kernel}/build", "/usr/src/ofa_kernel/default")
    lists = [Path(folder, "Module.symvers") for folder in folders]
    return any(p.exists() and "ib_register_peer_memory_client" in p.read_text() for p in lists)


def compiler_error(kernel: str) -> str:
    """A gcc that is older than the kernel's does not know all of the kernel's options."""
    if not shutil.which("gcc"):
        return "/bin/sh: 1: gcc: not found"
    config = Path("/lib/modules", kernel, "build/.config")
    needed = re.search(r"\(GCC\) (\d+)", config.read_text()) if config.exists() else None
    if not needed:
        return ""
    ask = (
        "for file in /etc/dkms/framework.conf /etc/dkms/framework.conf.d/*.conf; do "
        '[ ! -e "$file" ] || . "$file"; done; kernelver=$0; '
        '[ ! -f "$build_environment" ] || . "$build_environment"; gcc -dumpversion'
    )
    if int(output("bash", "-c", ask, kernel)) < int(needed[1]):
        return "gcc: error: unrecognized command-line option '-fmin-function-alignment=16'"
    return ""


def build(version: str, kernel: str) -> int:
    if not Path("/lib/modules", kernel, "build/Makefile").exists():
        print(f"Error! Your kernel headers for kernel {kernel} cannot be found.", file=sys.stderr)
        return 1
    if error := compiler_error(kernel):
        log = TREE / version / "build/make.log"
        log.parent.mkdir(exist_ok=True)
        log.write_text(f"DKMS make.log for nvidia-{version}\n{error}\n")
        print(f"Error! Bad return status for module build on kernel: {kernel}", file=sys.stderr)
        print(f"Consult {log} for more information.", file=sys.stderr)
        return 10
    for name in MODULES:
        path = module_path(kernel, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = "stub" if name == "nvidia-peermem" and not finds_ofed(kernel) else "prebuilt"
        shutil.copy(f"/usr/src/nvidia-{version}/{name}.{kind}", path)
        if hardware().get("secure_boot"):
            path.write_bytes(path.read_bytes() + signature(path))
    output("depmod", kernel)
    return 0


def main(action: str, *argv: str) -> int:
    if action == "--version":
        print("dkms-3.0.11")
        return 0
    if action == "status":
        for path in sorted(TREE.glob("[0-9]*")):
            built = [kernel for kernel in kernels() if module_path(kernel, "nvidia").exists()]
            lines = [f"nvidia/{path.name}, {kernel}, x86_64: installed" for kernel in built]
            print("\n".join(lines) or f"nvidia/{path.name}: added")
        return 0
    if action == "add":
        (TREE.parent / argv[0]).mkdir(parents=True, exist_ok=True)
        return 0
    if action == "remove":
        shutil.rmtree(TREE.parent / argv[0], ignore_errors=True)
        for kernel in kernels():
            for name in MODULES:
                module_path(kernel, name).unlink(missing_ok=True)
            output("depmod", kernel)
        return 0
    if action in ("autoinstall", "install", "build"):
        for name in (word for word in argv if word.startswith("nvidia/")):
            main("add", name)
        kernel = argv[argv.index("-k") + 1]
        return max((build(path.name, kernel) for path in TREE.glob("[0-9]*")), default=0)
    print(f"Error! Unknown action specified: {action}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
