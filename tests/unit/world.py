"""A node described as the probe would, and an archive that answers its questions."""

import base64
import copy
import json
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from provisioner.catalog import certificates
from provisioner.components.facts import parse
from provisioner.components.gpus.probe import FIELDS
from provisioner.components.node import Node
from provisioner.plan.plan import assess
from tests.keys import pair

KERNEL, NEWER = "6.8.0-90-generic", "6.8.0-94-generic"
HEALTHY = json.loads((Path(__file__).parents[1] / "cases/healthy.json").read_text())
DRIVER = "580.178.04"
TOOLKIT = [
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
]
CONFIG = "/etc/containerd/config.toml"
BINARY = "/usr/bin/nvidia-container-runtime"
CRI = 'plugins."io.containerd.grpc.v1.cri"'


def handler(name, plugin=CRI, **options):
    table = f"{plugin}.containerd.runtimes.{name}"
    values = "".join(
        f"{k} = {str(v).lower() if isinstance(v, bool) else repr(v)}\n" for k, v in options.items()
    )
    return f'[{table}]\nruntime_type = "io.containerd.runc.v2"\n[{table}.options]\n{values}'


def unit(name, state="enabled", active="active"):
    return {"Id": name, "LoadState": "loaded", "ActiveState": active, "UnitFileState": state}


def runtime_section(units=None):
    """That of a node with these units, and no running runtime or kubelet."""
    return {
        "units": units or {},
        "kubelet": None,
        "other": None,
        "absent_binaries": [],
        "left_out_of_boot": [],
    }


@cache
def dkms_certificate():
    with TemporaryDirectory() as folder:
        path = Path(folder) / pair(Path(folder), "node")["certificate"]
        return certificates.parse(path.read_bytes())


def ubuntu_driver(version, series="-server", opened="-open"):
    name = version.split(".")[0] + series
    names = [f"libnvidia-compute-{name}", f"nvidia-utils-{name}"]
    names += [f"nvidia-headless-no-dkms-{name}{opened}", f"nvidia-dkms-{name}{opened}"]
    return dict.fromkeys(names, f"{version}-0ubuntu0.24.04.1")


class World:
    """A bare Ubuntu 24.04 node with two A100s, until told otherwise."""

    def __init__(
        self, os="ubuntu-24.04", machine="x86_64", devices=("20b5", "20b5"), kernel=KERNEL
    ):
        system, release = os.split("-")
        self.kernel, self.offered, self.asked = kernel, [], []
        self.solution, self.unreachable, self.trouble = None, (), ""
        self.installed = {f"linux-image-{kernel}": "6.8.0-90.91"}
        self.installed[f"linux-image-{kernel.split('-', 2)[2]}"] = "6.8.0-90.91"
        self.held, self.broken, self.hidden = set(), set(), []
        self.raw = {
            "host": {
                "os_release": f'ID={system}\nVERSION_ID="{release}"\n',
                "machine": machine,
                "boot_id": "first",
                "python": "/usr/bin/python3",
            },
            "state": {
                **dict.fromkeys(["lock", "disrupted", "turn", "paused", "intent", "gpus"]),
                "holds": [],
                "failed_disruptions": [],
                "now": "2026-12-01T10:00:00Z",
                "recent": [],
            },
            "pci": {"rdma": False, "devices": {}, "switch_managers": 0},
            "smi": {"holders": {}},
            "driver": {
                **dict.fromkeys(["loaded", "smi", "toolkit_config"]),
                "uninstaller": False,
                "libraries": [],
                "cuda_libraries": [],
                "library_owners": {},
                "kernel_log": "",
                "persistenced": {"commands": []},
                "fabric_manager": {},
            },
            "devices": {},
            "kernel": {
                "running": kernel,
                "images": [],
                "headers": [],
                "grub_menu": "",
                "grub_env": [],
                "next_boot": copy.deepcopy(HEALTHY["kernel"]["next_boot"]),
            },
            "packages": {
                "listing": "",
                "depends": {},
                "owed": [],
                "exclusions": [],
                "modules": {},
                "sources": {},
                "keys": {},
                "can_hold": True,
                "reboot_owed": False,
                "fingerprint": "f",
            },
            "signing": {"enforced": False},
            "firmware": copy.deepcopy(HEALTHY["firmware"]),
            "fabric": {},
            "passthrough": {"specs": {}, "dcgm": None},
            "subscription": {},
            "toolkit": {"lines": {}, "absent": [], "plugin_uses_cdi": False},
            "runtime": runtime_section(),
        }
        for index, device in enumerate(devices):
            self.pci(f"0000:{index + 1:02x}:00.0", device)
        self.add_kernel(kernel)

    def pci(self, address, device, kind="030200", config="de10"):
        described = {"vendor": "0x10de", "device": f"0x{device}", "class": f"0x{kind}"}
        self.raw["pci"]["devices"][address] = {**described, "config": config, "driver": ""}

    def add_kernel(self, release, module=None, headers=False, dkms=False):
        """Install a kernel, which then is the next to boot."""
        folder = "updates/dkms" if dkms else "kernel"
        path = f"/lib/modules/{release}/{folder}/nvidia.ko"
        modinfo = f"filename: {path}\nversion: {module}\nlicense: Dual MIT/GPL"
        kernel = self.raw["kernel"]
        kernel["images"].append(release)
        kernel["headers"] += [release] * headers
        kernel["modinfo"] = module and modinfo

    def load(self, version=DRIVER, name="NVIDIA A100 80GB PCIe", mode="Enabled", mig="Disabled"):
        self.raw["driver"]["loaded"] = (
            f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {version}  Release"
        )
        rows = [
            f"{index}, 0000{address}, {name}, {version}, 8.0, {mode}, {mig}"
            for index, address in enumerate(self.raw["pci"]["devices"])
        ]
        out = "\n".join([FIELDS.replace(",", ", "), *rows])
        self.raw["smi"].update(query={"rc": 0, "out": out, "err": ""}, banner="CUDA Version: 13.0")
        devices = self.raw["devices"] = copy.deepcopy(HEALTHY["devices"])
        for index in range(len(rows)):
            devices["nodes"][f"/dev/nvidia{index}"] = devices["nodes"]["/dev/nvidiactl"]
        return self

    def add_libraries(self, version=DRIVER):
        self.raw["driver"]["libraries"] = [f"/usr/lib/libnvidia-ml.so.{version}"]
        self.raw["driver"]["cuda_libraries"] = [f"/usr/lib/libcuda.so.{version}"]

    def enforce_secure_boot(self, mokutil="is not enrolled"):
        """DKMS has a key, of which mokutil says this. It has signed the module, if it built it."""
        certificate = dkms_certificate()
        described = {"certificate": base64.b64encode(certificate.der).decode(), "answer": mokutil}
        self.raw["signing"] = {"enforced": True, "tools": ["mokutil", "openssl"], "dkms": described}
        if "/dkms/" in (self.raw["kernel"]["modinfo"] or ""):
            serial = certificate.serial.to_bytes(20).hex(":").upper()
            self.raw["kernel"]["modinfo"] += f"\nsigner: node\nsig_key: {serial}"

    def converged(self):
        self.installed |= ubuntu_driver(DRIVER) | dict.fromkeys(TOOLKIT, "1.20.1-1")
        del self.installed["nvidia-dkms-580-server-open"]
        self.installed[f"linux-modules-nvidia-580-server-open-{self.kernel}"] = "6.8.0-90.91"
        self.held = set(self.installed)
        self.raw["state"]["holds"] = sorted(self.held)
        self.add_kernel(self.kernel, DRIVER)
        self.add_libraries()
        self.raw["driver"].update(
            smi="/usr/bin/nvidia-smi",
            persistenced={**unit("p", "static"), "commands": ["/usr/bin/nvidia-persistenced"]},
        )
        text = "version = 2\n" + handler("runc") + handler("nvidia", BinaryName=BINARY)
        self.runtime({CONFIG: text}, live={"runc": {}, "nvidia": {"BinaryName": BINARY}})
        return self.load()

    def runtime(self, files, version="1.7.24", dump=None, live=None, kind="containerd", **more):
        name = "containerd.service" if kind == "containerd" else "k0sworker.service"
        self.raw["runtime"] = {
            **runtime_section({name: unit(name)}),
            kind: {
                "unit": name,
                "version": f"{kind} v{version}",
                "binary": "containerd",
                "address": "/run/socket",
                "config": CONFIG,
                "files": list(files.items()),
                "dump": dump or files.get(CONFIG) or handler("runc"),
                "live": {"default": "runc", "options": live or {"runc": {}}},
                **more,
            },
        }
        return self

    def offer(self, packages, depends="", index="http://archive noble/main amd64"):
        self.offered += [(name, version, depends, index) for name, version in packages.items()]
        return self

    def offer_prebuilt(self, release, version=DRIVER, series="580-server-open", meta=None):
        name, common = f"linux-modules-nvidia-{series}-", f"nvidia-kernel-common (>= {version})"
        self.offer({name + release: "6.8.0-1"}, common)
        return self.offer(
            {name + meta: "6.8.0-1"} if meta else {}, f"{name}{release} (= 6.8.0-1), {common}"
        )

    def facts(self):
        raw = copy.deepcopy(self.raw)
        raw["packages"]["listing"] = "\n".join(
            f"{'ih'[name in self.held]}{'iU'[name in self.broken]} |{name}|all|{version}"
            for name, version in self.installed.items()
        )
        return parse(raw)

    def plan(self, **settings):
        settings["driver"] = {"version": "580", **settings.get("driver", {})}
        if not self.installed.keys() & set(TOOLKIT):
            settings.setdefault("toolkit", {"owner": "none"})
        node, facts = Node(name="gpu01", **settings).with_owner_defaults(), self.facts()
        while (plan := assess(node, facts)).questions:
            self.asked += [question.fields for question in plan.questions]
            answers = {question.key: self._answer(**question.fields) for question in plan.questions}
            facts = replace(facts, answers={**facts.answers, **answers})
        return plan

    def _answer(self, kind, **fields):
        if kind == "reach":
            down = any(word in fields["source"]["text"] for word in self.unreachable)
            return {"failed": True, "msg": "404 Not Found"} if down else {}
        if kind == "offers":
            rows = [row for row in self.offered if _is_asked(row[0].split(":")[0], **fields)]
            return {
                "hidden": self.hidden,
                "trouble": self.trouble,
                "madison": "".join(f"{n} | {v} | {index} Packages\n" for n, v, _, index in rows),
                "records": "".join(
                    f"Package: {n}\nVersion: {v}\nDepends: {d}\n" for n, v, d, _ in rows
                ),
            }
        newest = {name: version for name, version, _, _ in self.offered} | fields["prefer"]
        asked = [x if "=" in x else f"{x}={newest[x]}" for x in fields["install"]]
        return {
            "operations": [*asked, *(f"{x}-" for x in fields["remove"]), *(self.solution or [])]
        }


def _is_asked(name, pattern, globs=(), **_):
    return re.fullmatch(pattern, name) or any(fnmatchcase(name, each) for each in globs)


def ids(plan, severity="error"):
    return [finding.id for finding in plan.findings if finding.severity == severity]


def find(plan, id):
    return next(finding for finding in plan.findings if finding.id == id)


def installs(plan):
    transaction = next(change.fix for change in plan.changes if change.fix.step == "transact")
    return {item.split("=")[0] for item in transaction.request.install}
