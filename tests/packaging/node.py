"""A node that is only a dpkg status file. The product's own apt code reads it and solves for it."""

import json
import re
import subprocess

from lab.debs import architecture
from provisioner.components.facts import parse
from provisioner.components.packages import probe as packages
from provisioner.components.packages.probe import modules
from provisioner.packaging.node import apt, exclusions, questions
from provisioner.remote import journal
from tests.packaging import archive
from tests.unit.world import World, unit

_OFFERS = {}  # They depend on the archive alone, and listing them takes most of a plan's time.


def name_of(stanza):
    return stanza["Package"] + (":i386" if stanza["Architecture"] == "i386" else "")


class AptNode(World):
    def __init__(self, root, monkeypatch, release="24.04", without=(), preferences=""):
        super().__init__(f"ubuntu-{release}")
        self.root, self.installed, self.switches = root, {}, False
        self.stanzas = {
            (name_of(stanza), stanza["Version"]): stanza
            for stanza in archive.publish(root / "archive", release, without)
        }
        self.archive_id = (release, without, preferences)
        for folder in ("apt.conf.d", "sources.list.d", "preferences.d"):
            (root / "etc/apt" / folder).mkdir(parents=True)
        for folder in ("var/lib/apt/lists/partial", "var/lib/dpkg", "var/cache/apt"):
            (root / folder).mkdir(parents=True)
        (root / "var/lib/dpkg/arch").write_text(f"{architecture()}\ni386\n")
        codename = archive.RELEASES[release][0]
        (root / "etc/apt/sources.list").write_text(
            f"deb [trusted=yes] file:{root}/archive {codename} main\n"
            f"deb [trusted=yes] file:{root}/archive {codename}-updates main\n"
        )
        (root / "apt.conf").write_text(
            f'Dir "{root}"; Dir::State::status "{root}/var/lib/dpkg/status";\n'
            f'APT::Architectures {{"{architecture()}"; "i386";}}; APT::Sandbox::User "root";\n'
            'APT::Install-Recommends "false"; Debug::NoLocking "true";\n'
        )
        monkeypatch.setenv("APT_CONFIG", str(root / "apt.conf"))
        monkeypatch.setenv("DPKG_ADMINDIR", str(root / "var/lib/dpkg"))
        monkeypatch.setenv("LC_ALL", "C")
        monkeypatch.setattr(apt, "SOURCES", str(root / "etc/apt/sources.list.d"))
        monkeypatch.setattr(apt, "LISTS", f"{root}/var/lib/apt/lists/")
        monkeypatch.setattr(apt, "STATUS", str(root / "var/lib/dpkg/status"))
        monkeypatch.setattr(exclusions, "PREFERENCES", str(root / "etc/apt/preferences"))
        monkeypatch.setattr(modules, "collect", lambda _: {})
        monkeypatch.setattr(journal, "FOLDER", str(root / "journal"))
        self._write_status()
        self._apt_get("update")
        self._preferences = preferences

    def _apt_get(self, *argv):
        done = subprocess.run(["apt-get", "-q", *argv], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _write_status(self):
        text = "".join(
            archive.text_of(
                [self.stanzas[name, version]],
                Status=f"{'hold' if name in self.held else 'install'} ok installed",
                Maintainer="nobody",
                Description="none",
            )
            for name, version in self.installed.items()
        )
        (self.root / "var/lib/dpkg/status").write_text(text)

    def install(self, names, driver="", kernel=archive.OLD_KERNEL):
        """As a person would have, in the days when `driver` and `kernel` were the newest."""
        pins = f"Package: linux-*-generic\nPin: version {kernel[:8]}.1\nPin-Priority: 990\n\n"
        if driver:
            pins += f"Package: linux-modules-*\nPin: version {kernel[:8]}.1+{driver}\n"
            pins += "Pin-Priority: 990\n\n"
            for everything in ("*nvidia* cuda-*", "*nvidia*:i386"):
                pins += f"Package: {everything}\nPin: version {driver}-0ubuntu0*\n"
                pins += "Pin-Priority: 990\n\n"
        (self.root / "etc/apt/preferences").write_text(pins)
        simulated = self._apt_get("-s", "install", "linux-image-generic", *names)
        (self.root / "etc/apt/preferences").write_text(self._preferences)
        self.installed |= dict(re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", simulated))
        self.settle()
        return self

    def with_nvswitches(self):
        self.switches = True
        return self

    def carry_out(self, plan):
        """Do what the plan names and nothing else, hold what it holds, and reboot."""
        fix = next(change.fix for change in plan.changes if change.fix.step == "transact")
        for operation in fix.operations:
            name, _, version = operation.partition("=")
            if version:
                self.installed[name] = version
            else:
                del self.installed[name[:-1]]
        self.held = {*fix.hold} & self.installed.keys()
        self.settle()

    def settle(self):
        self._write_status()
        # apt itself says that no dependency is broken, so no removal went unnamed.
        self._apt_get("check")

    def real(self):
        """The installed packages that are more than the name of a retired branch."""
        return {
            name: version
            for name, version in self.installed.items()
            if not re.fullmatch(
                re.sub(r"\d{3}", r"\\d+", name.split(":")[0]),
                self.stanzas[name, version]["Depends"],
            )
        }

    def driver(self):
        found = [v for name, v in self.real().items() if name.startswith("libnvidia-compute-")]
        return found[0].split("-")[0] if found else None

    def facts(self):
        self.raw["packages"] = packages.collect() | {"sources": {}, "keys": {}}
        self.raw["state"]["holds"] = sorted(self.held)
        kernels = [k for k in (archive.OLD_KERNEL, archive.NEW_KERNEL) if self._has("image", k)]
        headers = [k for k in kernels if self._has("headers", k)]
        self.raw["kernel"].update(running=kernels[-1], images=kernels, headers=headers)
        if driver := self.driver():
            self._describe_driver(driver, kernels[-1])
        if self.switches:
            self.pci("0000:09:00.0", "22a3", kind="068000")
            out = "index, fabric.state, fabric.status\n0, Completed, Success"
            self.raw["fabric"] = {"settings": {}, "query": {"rc": 0, "out": out, "err": ""}}
            self.raw["driver"]["fabric_manager"] = unit("nvidia-fabricmanager.service")
        return parse(self.raw)

    def _has(self, kind, kernel):
        return f"linux-{kind}-{kernel}" in self.installed

    def _describe_driver(self, driver, kernel):
        pattern = rf"nvidia-dkms-.*|linux-modules-nvidia-.*-{kernel}"
        [source] = [name for name in self.real() if re.fullmatch(pattern, name)]
        folder = "updates/dkms" if "dkms" in source else "kernel"
        licence = "Dual MIT/GPL" if "-open" in source else "NVIDIA"
        self.raw["kernel"]["modinfo"] = (
            f"filename: /lib/modules/{kernel}/{folder}/nvidia.ko\nversion: {driver}\n"
            f"license: {licence}"
        )
        self.raw["pci"]["devices"].pop("0000:09:00.0", None)
        self.load(driver)
        if "-open" not in source:
            banner = self.raw["driver"]["loaded"]
            self.raw["driver"]["loaded"] = banner.replace(
                "Open Kernel Module for x86_64", "x86_64 Kernel Module"
            )
        self.add_libraries(driver)
        self.raw["driver"].update(
            smi="/usr/bin/nvidia-smi",
            persistenced={**unit("p", "static"), "commands": ["/usr/bin/nvidia-persistenced"]},
        )

    def plan(self, **driver):
        return super().plan(driver={"source": "distro", **driver})

    def _answer(self, **fields):
        key = (self.archive_id, json.dumps(fields))
        answer = _OFFERS.get(key) or questions.answer({"": fields}, {})["answers"][""]
        if fields["kind"] == "offers":
            _OFFERS[key] = answer
        return answer
