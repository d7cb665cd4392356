"""Build the DKMS module, and say why when that fails."""

import os
import re

from provisioner.packaging.node.apt import QUIET
from provisioner.packaging.node.base import build_log
from provisioner.remote.detach import detached
from provisioner.remote.modinfo import module, serial
from provisioner.remote.shell import Failure, Output, Reply, change, run


def _dkms(*argv: str) -> Output:
    # On Ubuntu, DKMS can call update-secureboot-policy, which asks through debconf.
    return run(["dkms", *argv], 3600, QUIET)


def build_module(kernel: str, version: str, signer: str, check: bool, force: bool = False) -> Reply:
    """`signer` is the serial number, in hexadecimal, that the module's signature must have.

    With `force`, a module that seems right is built again too.
    """

    def is_built() -> bool:
        return version in (module(kernel) or "").split()

    def is_signed() -> bool:
        return not signer or serial(module(kernel) or "") == int(signer, 16)

    def work() -> None:
        # A module whose file was lost stays `installed` for DKMS, and needs --force.
        known = re.findall(r"(?m)^(nvidia[\w-]*/[\d.]+)[,:]", run(["dkms", "status"]).out)
        names = sorted({name for name in known if name.endswith("/" + version)})
        # A package whose script was cut off has left its source, and not told DKMS.
        if not names and os.path.isdir(f"/usr/src/nvidia-{version}"):
            names = [f"nvidia/{version}"]
        action = ["install", "--force", names[0]] if names else ["autoinstall"]
        if names and (force or not is_signed()):
            # DKMS signs as it builds, and would install its earlier build again.
            built = _dkms("build", "--force", names[0], "-k", kernel)
            if built.rc:
                raise Failure(f"dkms build --force failed: {built.tail()}")
        done = _dkms(*action, "-k", kernel)
        if not is_built():
            cause = "\n".join(filter(None, [done.tail(5), build_log(done.out + done.err)]))
            raise Failure(f"DKMS built no {version} module for {kernel}:\n{cause}")
        if not is_signed():
            raise Failure(f"DKMS did not sign the module with its key:\n{done.tail(5)}")

    is_done = not force and is_built() and is_signed()
    diff = [] if is_done else [f"+ module {version} for kernel {kernel}"]
    return change(diff, check, lambda: detached(work))
