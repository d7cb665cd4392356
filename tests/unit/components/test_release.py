"""`release` knows all that the roles and the actions write, and recognises it as ours."""

import ast
import json
import re
from fnmatch import fnmatchcase

import pytest
import yaml

from provisioner.components.boot.probe import command_line
from provisioner.components.driver import compiler
from provisioner.components.driver_options.actions import lines_for
from provisioner.components.packages.families import apt, dnf
from provisioner.components.release.actions import kept_after_purge, our_files
from provisioner.packaging.distributions import NVIDIA_KEYRINGS
from provisioner.packaging.sources import Source
from provisioner.remote import boot_unit, bundle
from tests.beds import ROOT

OURS = {pattern: is_ours for part in our_files.PARTS for pattern, is_ours in part.files.items()}
# survey.py and removal.py deal with these themselves.
RECORDS = ("/var/lib/provisioner", "/run/provisioner.lock")
ADVICE = "add it to components/release/actions/our_files.py or kept_after_purge.py"
WRITING_CALLS = {"put", "swap", "save_document", "make_folder", "symlink", "start_at_boot"}

# How many calls that write each file of node code has, and examples of what they write. What has
# our name is found without being listed. None are listed for what is no file of its own.
WRITERS = {
    "components/automatic_updates/actions.py": (1, []),
    "components/dcgm/actions.py": (1, []),  # enables its packages' services
    "components/diagnostics/actions/run.py": (1, []),
    "components/driver_options/actions.py": (3, []),
    "components/fabric_manager/actions.py": (2, ["/usr/share/nvidia/nvswitch/fabricmanager.cfg"]),
    "components/imex/actions.py": (4, ["/etc/nvidia-imex/nodes_config.cfg"]),
    "components/kernel/actions.py": (2, []),
    "components/mig/actions/record.py": (1, ["/var/lib/provisioner/gpu-mig.json"]),
    "components/packages/actions.py": (2, []),
    "components/persistence/actions.py": (1, []),  # enables its package's service
    "components/repositories/actions.py": (1, list(NVIDIA_KEYRINGS.values())),
    "components/runtime/actions.py": (
        4,
        ["/etc/containerd/conf.d/99-nvidia.toml", "/etc/docker/daemon.json"],
    ),
    "components/secure_boot/actions/mok.py": (1, []),
    "components/secure_boot/actions/signing.py": (3, ["/var/lib/dkms/mok.key"]),
    "components/site/actions.py": (1, ["/run/provisioner-checks/scratch"]),
    "components/site/probe.py": (1, []),  # a pipe
    "components/toolkit/actions.py": (1, ["/etc/cdi/nvidia.yaml"]),
    "components/tuning/actions/record.py": (1, ["/var/lib/provisioner/gpu-tuning.json"]),
    "packaging/node/apt.py": (2, []),  # in a temporary folder
    "packaging/node/base.py": (3, []),
    "packaging/node/dnf.py": (2, []),  # the holds, and a temporary folder
    "remote/boot_unit.py": (2, []),
    "remote/detach.py": (1, []),
    "remote/files.py": (4, ["/var/lib/provisioner/backups/etc/docker/daemon.json"]),
    "remote/gpu_users.py": (1, []),  # a pipe
    "remote/journal.py": (3, []),
    "remote/lease.py": (2, []),
    "remote/released.py": (2, []),
    "remote/shell.py": (1, []),
    "remote/units.py": (1, []),
}


def is_known(path):
    patterns = [*OURS, *kept_after_purge.FILES, *our_files.FOLDERS, *RECORDS]
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def is_recognised(path, text):
    [is_ours] = [OURS[pattern] for pattern in OURS if fnmatchcase(path, pattern)]
    return is_ours(text) and not is_ours(text + "added by hand\n")


def node_code():
    return [path for path in bundle.files() if path.parts[:2] != ("components", "release")]


def writes(call):
    name = ast.unparse(call.func).rpartition(".")[2]
    modes = [each.value for each in call.args[1:] if isinstance(each, ast.Constant)]
    return name in WRITING_CALLS or (name == "open" and bool({"w", "wb", "a"} & set(modes)))


def test_release_has_been_told_of_every_place_in_the_code_that_writes_on_a_node():
    found = {}
    for path in node_code():
        tree = ast.parse((bundle.PACKAGE / path).read_text())
        if count := sum(isinstance(each, ast.Call) and writes(each) for each in ast.walk(tree)):
            found[str(path)] = count
    assert found == {name: count for name, (count, _) in WRITERS.items()}, ADVICE
    assert [path for _, paths in WRITERS.values() for path in paths if not is_known(path)] == []


def test_release_knows_every_path_with_our_name():
    files = [bundle.PACKAGE / path for path in node_code()]
    files += [*ROOT.glob("plugins/action/*.py"), *ROOT.glob("roles/*/templates/*")]
    text = "\n".join(path.read_text() for path in files)
    paths = set(re.findall(r"/(?:etc|var|run|usr|opt|boot)/[\w./{}-]*provisioner[\w./{}-]*", text))
    units = [each for each in vars(boot_unit).values() if isinstance(each, boot_unit.BootUnit)]
    paths |= {path for unit in units for path in (unit.unit_path, unit.script_path)}
    for manager in ("apt", "dnf"):
        paths |= {Source("cuda", "", manager).path, Source("cuda", "", manager).key_path}
    assert len(paths) > 25
    # One that ends in a dash is the start of a glob.
    assert [path for path in paths if not (is_known(path) or path.endswith("-"))] == [], ADVICE


def files_of_roles():
    for tasks in sorted(ROOT.glob("roles/*/tasks/*.yml")):
        for task in yaml.safe_load(tasks.read_text()):
            file = task.get("provisioner.gpu.managed_file")
            if drop_in := task.get("provisioner.gpu.systemd_drop_in"):
                path = f"/etc/systemd/system/{drop_in['unit']}.d/zz-provisioner.conf"
                file = drop_in | {"path": path}
            if file and "template" in file:
                yield file["path"], tasks.parents[1] / "templates" / file["template"]


@pytest.mark.parametrize(("path", "template"), list(files_of_roles()), ids=lambda x: str(x)[-30:])
def test_release_recognises_every_file_that_a_role_writes(path, template):
    values = {
        "set_compiler.command": compiler._command("6.12", "export CC=gcc-14"),
        "configure_fabric.socket_folder": "/run/fabric",
        "set_persistence.command": "/usr/bin/nvidia-persistenced --verbose --persistence-mode",
    }
    variable = r"{{ provisioner_plan\.changes\.(\S+) }}"
    text = re.sub(variable, lambda found: values[found[1]], template.read_text())
    assert is_known(path) and is_recognised(path, text), ADVICE


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (Source("cuda", "", "apt").path, apt._stanza("file:/cuda", "/", ("main",), "/key")),
        (Source("cuda", "", "dnf").path, dnf._section("cuda", "file:/cuda", "/key")),
        (command_line.DROP_IN, command_line.drop_in(["iommu=pt", "pci=realloc"])),
        ("/etc/modprobe.d/zz-provisioner-nvidia.conf", lines_for({"NVreg_A": "b=1;c=2"})[0] + "\n"),
        (
            "/etc/rancher/k3s/config.yaml.d/99-provisioner.yaml",
            json.dumps({"default-runtime": "nvidia"}, indent=2) + "\n",
        ),
    ],
)
def test_release_recognises_the_files_that_actions_write(path, text):
    assert is_recognised(path, text)


@pytest.mark.parametrize("template", our_files.TEMPLATE_DIGESTS)
def test_release_has_the_digest_of_each_templates_present_text(template):
    digest = our_files.template_digest((ROOT / template).read_text())
    assert digest in our_files.TEMPLATE_DIGESTS[template], f"add {digest} to TEMPLATE_DIGESTS"
