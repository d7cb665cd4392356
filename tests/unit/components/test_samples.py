"""Output captured on real GPU hosts, through the parsers."""

import re
import tomllib

import pytest

from provisioner.catalog import gpus
from provisioner.components.gpus import facts as nvidia
from provisioner.components.gpus.facts import Gpu
from provisioner.components.runtime.containerd import section
from provisioner.components.runtime.probe.containerd import is_public
from provisioner.components.toolkit.probe import PUBLIC_KEYS
from provisioner.model.kernel_module import Module, loaded_module
from provisioner.remote import redact
from tests.cases.healthy import planned
from tests.unit.world import CONFIG, World, ids


def devices_in(lspci):
    classes = {"3D controller": "0x030200", "PCI bridge": "0x060400", "Bridge": "0x068000"}
    lines = re.findall(rf"(?m)^(\S+) ({'|'.join(classes)}).*(?:10de:|Device )(\w{{4}})", lspci)
    return nvidia.pci_devices(
        {
            a: {
                "vendor": "0x10de",
                "device": d,
                "class": classes[k],
                "config": "de10",
                "driver": "",
            }
            for a, k, d in lines
        }
    )


def queried(text, rc=0):
    return nvidia.smi({"query": {"rc": rc, "out": text, "err": ""}})


@pytest.mark.parametrize(
    ("name", "cuda"),
    [
        ("smi-table-525-err.txt", "12.0"),
        ("smi-table-580-h200-mig.txt", "13.0"),
        ("smi-table-595-a10g.txt", "13.2"),
        ("smi-table-610-head.txt", "13.3"),
        ("smi-q-615-head.txt", "13.4"),
    ],
)
def test_banners(sample, name, cuda):
    assert nvidia.cuda_version(sample(name)) == cuda


def test_queries_with_a_header(sample):
    rtx = "NVIDIA RTX PRO 6000 Blackwell Server Edition"
    assert queried(sample("smi-query-595-rtxpro6000.csv")).gpus == tuple(
        Gpu(index, f"0000:{bus}:00.0", rtx, None, True, False)
        for index, bus in enumerate(["52", "53", "63", "64"])
    )
    assert queried(sample("smi-query-615-h100.csv")).gpus == (
        Gpu(0, None, "NVIDIA H100", "9.0", None, False),
    )


def test_values_that_are_not_available(sample):
    [gb10], _ = nvidia.rows(
        "index, name, memory.total, driver_version\n0, " + sample("smi-query-gb10.csv")
    )
    assert gb10 == {"index": "0", "name": "NVIDIA GB10", "driver_version": "580.126.09"}
    header = "index, uuid, name, utilization.gpu, used, total, temperature, power\n"
    [h200], _ = nvidia.rows(header + sample("smi-query-h200-mig.csv"))
    assert (h200["name"], h200["total"], "utilization.gpu" in h200) == (
        "NVIDIA H200",
        "143771",
        False,
    )


def test_a_lost_gpu_beside_a_healthy_one(sample):
    smi = queried("index, name, uuid, pci.bus_id, a, b, c\n" + sample("smi-query-one-gpu-lost.txt"))
    assert [gpu.address for gpu in smi.gpus] == ["0000:01:00.0"]
    assert smi.error.endswith("GPU1: 0000:0A:00.0: Unknown Error")


@pytest.mark.parametrize(
    ("name", "rc", "words"),
    [
        ("smi-error-no-driver.txt", 9, "couldn't communicate with the NVIDIA driver"),
        ("smi-error-mismatch.txt", 18, "version mismatch; NVML library version: 550.144"),
    ],
)
def test_errors(sample, name, rc, words):
    smi = queried(sample(name), rc)
    assert (smi.gpus, words in smi.error) == ((), True)


@pytest.mark.parametrize("name", ["topo-p2p-r-pairs.txt", "topo-p2p-r-escapes.reconstructed.txt"])
def test_peer_to_peer_pairs(sample, name):
    matrix = nvidia.peer_matrix(sample(name))
    assert sorted(pair for pair, cell in matrix.items() if cell == "OK") == [
        (0, 1),
        (1, 0),
        (2, 3),
        (3, 2),
    ]
    assert list(matrix.values()).count("NS") == 8


def test_peer_to_peer_with_spaces(sample):
    assert nvidia.peer_matrix(sample("topo-p2p-r-610-spaces.txt")) == {(0, 1): "OK", (1, 0): "OK"}


def test_loaded_modules(sample):
    assert loaded_module(sample("proc-version-open.txt")) == Module("580.178.04", "open")
    assert loaded_module(sample("proc-version-proprietary.txt")) == Module(
        "535.154.05", "proprietary"
    )


@pytest.mark.parametrize(
    ("name", "count", "switches", "model"),
    [
        ("lspci-nn-a10.txt", 1, 0, "A10"),
        ("lspci-nn-a100-nvswitch.txt", 8, 6, "A100"),
        ("lspci-gb200.txt", 4, 0, "GB200"),
    ],
)
def test_the_same_devices_in_sysfs(sample, name, count, switches, model):
    found, nvswitches = devices_in(sample(name))
    assert ([gpus.model(gpu.device) for gpu in found], nvswitches) == ([model] * count, switches)


def test_the_toolkits_stock_config_accepts_the_environment(sample):
    world = World().converged()
    text = redact.toml(
        sample("toolkit-config.reconstructed.toml"), lambda path: path[-1] in PUBLIC_KEYS
    )
    world.raw["driver"]["toolkit_config"] = text
    assert world.facts().toolkit.config["nvidia-container-cli"]["load-kmods"] is True
    assert ids(world.plan(toolkit={"refuse_env_requests": True})) == ["toolkit.env_accepted"]
    assert ids(world.plan(toolkit={"refuse_env_requests": False})) == []


def test_dockers_containerd_has_no_cri(sample):
    files = {CONFIG: redact.toml(sample("containerd-docker-package.toml"), is_public)}
    plan = World().converged().runtime(files).plan(runtime={"kind": "containerd"})
    assert (ids(plan), plan.changes) == (["runtime.cri_disabled"], [])


@pytest.mark.parametrize(("version", "release"), [(2, "1.7.24"), (3, "2.1.9")])
def test_a_node_configured_by_nvidia_ctk_has_no_drift(sample, version, release):
    main = redact.toml(sample("containerd-main-after-ctk.reconstructed.toml"), is_public)
    drop_in = redact.toml(sample(f"containerd-dropin-v{version}.reconstructed.toml"), is_public)
    assert tomllib.loads(main) == {"imports": ["/etc/containerd/conf.d/*.toml"], "version": 2}
    options = section(tomllib.loads(drop_in))["runtimes"]["nvidia"]["options"]
    assert options == {"BinaryName": "/usr/bin/nvidia-container-runtime", "SystemdCgroup": True}
    files = {CONFIG: main, "/etc/containerd/conf.d/99-nvidia.toml": drop_in}
    assert (
        World().converged().runtime(files, release, drop_in, {"nvidia": options}).plan().findings
        == ()
    )


def test_captured_mig_instances_are_counted(sample):
    profiles = ("1c.3g.40gb", "1g.10gb", "1g.10gb")
    assert nvidia.mig_instances(sample("smi-L-h100-mig-mixed.txt")) == {0: profiles}


@pytest.mark.parametrize(
    "name", ["lspci-nn-a10.txt", "lspci-nn-a100-nvswitch.txt", "lspci-gb200.txt"]
)
def test_no_captured_board_lacks_a_gpu(sample, name):
    found, nvswitches = devices_in(sample(name))
    assert gpus.on_baseboard(found[0].device, len(found), nvswitches, False) in (None, len(found))


@pytest.mark.parametrize(
    ("name", "count"), [("lspci-nn-a100-nvswitch.txt", 8), ("lspci-gb200.txt", 4)]
)
def test_a_captured_baseboard_misses_a_gpu_that_is_taken_away(sample, name, count):
    found, nvswitches = devices_in(sample(name))
    assert len(found) == count
    assert gpus.on_baseboard(found[0].device, count - 1, nvswitches, False) == count


def test_the_toolkits_stock_config_denies_nothing(sample):
    text = redact.toml(sample("toolkit-config.reconstructed.toml"), lambda _: True)
    assert planned({"driver": {"toolkit_config": text}})[2].findings == ()


@pytest.mark.parametrize("path", ["smi-query-595-rtxpro6000.csv", "smi-query-615-h100.csv"])
def test_no_captured_gpu_is_in_a_mode_that_cuda_refuses(sample, path):
    smi = queried(sample(path))
    assert {(gpu.is_prohibited, gpu.mig) for gpu in smi.gpus} == {(False, False)}
