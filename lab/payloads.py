"""The files inside the stand-in packages."""

import json
import tempfile
from functools import cache
from pathlib import Path

from lab.host import run

Files = dict[str, str | bytes]
OPTIONS = "module_options.json"  # the module's options and their defaults, as in nv-reg.h


@cache
def _elf(source: str, soname: str = "") -> bytes:
    """A real ELF object, so that the node's own depmod, modinfo and ldconfig read it."""
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "object")
        run("as", "-o", target, stdin=f".data\n.globl marker\nmarker: .long 0\n{source}")
        if soname:
            run("ld", "-shared", "-soname", soname, "-o", Path(folder, "library"), target)
            target = Path(folder, "library")
        return target.read_bytes()


def _licence(is_open: bool) -> str:
    return "Dual MIT/GPL" if is_open else "NVIDIA"


def banner(version: str, is_open: bool) -> str:
    kind = "Open Kernel Module for x86_64" if is_open else "x86_64 Kernel Module"
    return f"NVRM version: NVIDIA UNIX {kind}  {version}  Release Build"


def module(name: str, version: str = "", is_open: bool = True, depends: str = "") -> bytes:
    fields = [f"name={name}", f"version={version}", f"license={_licence(is_open)}"]
    fields.append(f"depends={depends}")
    if name == "nvidia":
        fields += [f"firmware={path.partition('/firmware/')[2]}" for path in firmware(version)]
        options = json.loads(Path(__file__).with_name("standins").joinpath(OPTIONS).read_text())
        for option, default in (options["shown"] | options["hidden"]).items():
            fields.append(f"parmtype={option}:{'charp' if isinstance(default, str) else 'int'}")
    return _elf('.section .modinfo,"a"\n' + "".join(f'.asciz "{item}"\n' for item in fields))


def modules(folder: str, version: str, is_open: bool) -> Files:
    """A driver's prebuilt modules. They were built without OFED, so nvidia-peermem is a stub."""
    names = ("nvidia", "nvidia-uvm", "nvidia-peermem")
    return {f"{folder}/{name}.ko": module(name, version, is_open) for name in names}


def firmware(version: str) -> Files:
    """What the GPU's system processor runs, for Turing and A100 and for all that is newer."""
    return {
        f"/usr/lib/firmware/nvidia/{version}/gsp_{chip}.bin": chip for chip in ("tu10x", "ga10x")
    }


def library(version: str) -> Files:
    stems = ("libnvidia-ml", "libcuda")
    return {f"/usr/lib/{stem}.so.{version}": _elf("", f"{stem}.so.1") for stem in stems}


def extra_libraries(version: str, *sonames: str) -> Files:
    return {f"/usr/lib/{name.rpartition('.')[0]}.{version}": _elf("", name) for name in sonames}


GRAPHICS = ("libEGL_nvidia.so.0", "libGLX_nvidia.so.0")
DECODE, ENCODE = "libnvcuvid.so.1", "libnvidia-encode.so.1"
LDCONFIG = {"postinst": "ldconfig", "postrm": "ldconfig"}


def ofed() -> Files:
    """An ib_core that exports the interface for nvidia-peermem, and what a build finds it by."""
    symbols = ("ib_register_peer_memory_client", "ib_unregister_peer_memory_client")
    exports = "".join(f'.asciz "{name}"\n' for name in symbols)
    folder = "/usr/src/ofa_kernel/default"
    return {
        f"{folder}/ib_core.prebuilt": _elf(f'.section __ksymtab_strings,"a"\n{exports}'),
        f"{folder}/Module.symvers": "".join(
            f"0x5f1c2b3a\t{name}\tdrivers/infiniband/core/ib_core\tEXPORT_SYMBOL\t\n"
            for name in symbols
        ),
        "/usr/lib/systemd/system/openibd.service": (
            "[Unit]\nDescription=openibd\n\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"
            "ExecStart=/bin/mkdir -p /sys/module/ib_core\n"
            "ExecStop=/bin/rm -rf /sys/module/ib_core /sys/module/nvidia_peermem\n\n"
            "[Install]\nWantedBy=multi-user.target\n"
        ),
    }


def program(path: str, standin: str) -> Files:
    return {path: f'#!/bin/sh\nexec /opt/lab/{standin} "$@"\n'}


_SOURCE = """\
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
MODULE_LICENSE("%s");
MODULE_VERSION("%s");
MODULE_ALIAS("pci:v000010DEd*sv*sd*bc03sc*i*");
static int NVreg_CreateImexChannel0;
module_param(NVreg_CreateImexChannel0, int, 0);
static int show(struct seq_file *file, void *unused) { seq_puts(file, "%s\\n"); return 0; }
static int __init start(void) {
    return proc_create_single("version", 0, proc_mkdir("driver/nvidia", NULL), show) ? 0 : -ENOMEM;
}
module_init(start);
"""
_UVM_SOURCE = """\
#include <linux/fs.h>
#include <linux/module.h>
MODULE_LICENSE("Dual MIT/GPL");
static const struct file_operations operations = {.owner = THIS_MODULE};
static int __init start(void) { return min(register_chrdev(0, "nvidia-uvm", &operations), 0); }
module_init(start);
"""


def module_source(version: str, is_open: bool) -> Files:
    """Tiny modules that real DKMS can build, and the objects that the stand-in DKMS copies."""
    folder = f"/usr/src/nvidia-{version}"
    return {
        f"{folder}/nvidia.prebuilt": module("nvidia", version, is_open),
        f"{folder}/nvidia-uvm.prebuilt": module("nvidia-uvm", version, is_open),
        f"{folder}/nvidia-peermem.stub": module("nvidia-peermem", version),
        f"{folder}/nvidia-peermem.prebuilt": module(
            "nvidia-peermem", version, depends="nvidia,ib_core"
        ),
        f"{folder}/Makefile": "obj-m := nvidia.o nvidia-uvm.o\n",
        f"{folder}/nvidia-uvm.c": _UVM_SOURCE,
        f"{folder}/nvidia.c": _SOURCE % (_licence(is_open), version, banner(version, is_open)),
        f"{folder}/dkms.conf": (
            f"PACKAGE_NAME=nvidia\nPACKAGE_VERSION={version}\nBUILT_MODULE_NAME[0]=nvidia\n"
            "DEST_MODULE_LOCATION[0]=/updates/dkms\nAUTOINSTALL=yes\n"
            "BUILT_MODULE_NAME[1]=nvidia-uvm\nDEST_MODULE_LOCATION[1]=/updates/dkms\n"
        ),
    }


def persistenced(arguments: str, *, installable: bool) -> Files:
    """The daemon and its unit. Ubuntu's has no [Install]: it starts when the driver binds."""
    unit = (
        "[Unit]\nDescription=NVIDIA Persistence Daemon\n"
        + ("" if installable else "StopWhenUnneeded=true\n")
        + f"\n[Service]\nType=forking\nExecStart=/usr/bin/nvidia-persistenced {arguments}\n"
        + ("\n[Install]\nWantedBy=multi-user.target\n" if installable else "")
    )
    files = program("/usr/bin/nvidia-persistenced", "nvidia_persistenced.py")
    files["/usr/lib/systemd/system/nvidia-persistenced.service"] = unit
    if not installable:
        wants = "[Unit]\nWants=nvidia-persistenced.service\n"
        files["/usr/lib/systemd/system/lab-gpu-bound.target.d/udev-rule.conf"] = wants
    return files


def fabric_manager(version: str) -> Files:
    config = "/usr/share/nvidia/nvswitch/fabricmanager.cfg"
    return {
        **program("/usr/bin/nv-fabricmanager", f"nv_fabricmanager.py {version}"),
        config: "# Operating mode\nFABRIC_MODE=0\nFABRIC_MODE_RESTART=0\n\nUNIX_SOCKET_PATH=\n",
        "/usr/lib/systemd/system/nvidia-fabricmanager.service": (
            "[Unit]\nDescription=NVIDIA fabric manager service\n\n[Service]\nType=forking\n"
            f"ExecStart=/usr/bin/nv-fabricmanager -c {config}\n\n"
            "[Install]\nWantedBy=multi-user.target\n"
        ),
    }


NVLSM: Files = {"/usr/sbin/nvlsm": "#!/bin/sh\n"}
IBSTAT: Files = {"/usr/sbin/ibstat": "#!/bin/sh\n"}
MOKUTIL = program("/usr/bin/mokutil", "mokutil.py")

BOOT_RULES: Files = {
    "/usr/lib/modprobe.d/nvidia-graphics-drivers.conf": "".join(
        f"blacklist {name}\n" for name in ("nouveau", "lbm-nouveau", "nova", "nova_core")
    ),
    "/usr/lib/udev/rules.d/71-nvidia.rules": (
        'ACTION=="add", DEVPATH=="/bus/pci/drivers/nvidia", RUN+="/sbin/modprobe nvidia-uvm"\n'
    ),
}

TOOLKIT_CONFIG = """\
#accept-nvidia-visible-devices-as-volume-mounts = false
#accept-nvidia-visible-devices-envvar-when-unprivileged = true
disable-require = false

[nvidia-container-cli]
load-kmods = true

[nvidia-container-runtime]
mode = "auto"
runtimes = ["runc", "crun"]
"""
