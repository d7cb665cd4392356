import tomllib

import pytest

from plugins.plugin_utils.merge import MergeError, merge
from provisioner.components.runtime.containerd import section
from tests.unit.world import BINARY, CONFIG, CRI, World, find, handler, ids, runtime_section, unit

CRI_3 = "plugins.'io.containerd.cri.v1.runtime'"
IMPORTS = 'imports = ["conf.d/*.toml"]\n'
DROP_IN = "/etc/containerd/conf.d/99-nvidia.toml"
K0S = "/etc/k0s/containerd.d/nvidia.toml"


def mended(world, files, id="runtime.missing", **settings):
    """The file that the fix edits, and its parsed content afterwards."""
    fix = find(world.plan(**settings), id).fix
    text, _ = merge(files.get(fix.path, "").encode(), fix.variables()["settings"])
    return fix.path, tomllib.loads(text.decode())


@pytest.mark.parametrize(
    ("release", "head", "plugin", "path", "version", "table"),
    [
        ("1.6.20", "", "plugins.cri", CONFIG, None, "cri"),
        ("1.7.24", f"version = 2\n{IMPORTS}", CRI, CONFIG, 2, "io.containerd.grpc.v1.cri"),
        ("2.3.4", f"version = 2\n{IMPORTS}", CRI, DROP_IN, 2, "io.containerd.grpc.v1.cri"),
        ("2.1.9", "version = 3\n", CRI_3, CONFIG, 3, "io.containerd.cri.v1.runtime"),
        ("2.3.4", f"version = 4\n{IMPORTS}", CRI_3, DROP_IN, 4, "io.containerd.cri.v1.runtime"),
    ],
)
def test_the_version_is_the_root_files_not_the_dumps(release, head, plugin, path, version, table):
    files = {CONFIG: head + handler("runc", plugin, SystemdCgroup=True, Root="/run/r")}
    dump = "version = 4\n" + handler("runc", CRI_3, SystemdCgroup=True, Root="/run/r", IoUid=0)
    edited, document = mended(World().converged().runtime(files, release, dump), files)
    assert (edited, document.get("version")) == (path, version)
    assert document["plugins"][table]["containerd"]["runtimes"]["nvidia"] == {
        "runtime_type": "io.containerd.runc.v2",
        "options": {"SystemdCgroup": True, "Root": "/run/r", "BinaryName": BINARY},
    }
    assert "default_runtime_name" not in section(document)


def test_a_runtime_with_other_cgroups_than_runc_is_drift_either_way():
    for ours, theirs in ((True, False), (False, True)):
        text = handler("runc", SystemdCgroup=ours) + handler(
            "nvidia", SystemdCgroup=theirs, BinaryName="/opt/nvidia-container-runtime"
        )
        files = {CONFIG: f"version = 2\n{text}"}
        _, document = mended(World().converged().runtime(files), files, "runtime.options")
        options = section(document)["runtimes"]["nvidia"]["options"]
        assert options == {"SystemdCgroup": ours, "BinaryName": "/opt/nvidia-container-runtime"}


@pytest.mark.parametrize(
    ("release", "plugin", "version"), [("1.35.2", CRI, 2), ("1.36.0", CRI_3, 3)]
)
def test_k0s_copies_runc_from_the_other_drop_ins(release, plugin, version):
    files = {"/etc/k0s/containerd.d/cg.toml": handler("runc", plugin, SystemdCgroup=True)}
    world = World().converged().runtime(files, release, kind="k0s")
    path, document = mended(world, files)
    assert (path, document["version"]) == (K0S, version)
    assert section(document)["runtimes"]["nvidia"]["options"]["SystemdCgroup"] is True
    assert ("runtime.k0s_upgrade" in ids(world.plan(), "warning")) == (version == 2)


def test_an_old_drop_in_under_k0s_1_36_is_an_error():
    world = (
        World()
        .converged()
        .runtime({K0S: "version = 2\n" + handler("nvidia")}, "1.36.1", kind="k0s")
    )
    assert "will not start again" in find(world.plan(), "runtime.config_invalid").summary


def test_a_k0s_config_that_reads_no_drop_ins_is_reported():
    world = World().converged().runtime({}, "1.36.1", kind="k0s", managed=False)
    assert ids(world.plan()) == ["runtime.unmanaged"]


def test_no_runtime_is_a_warning_and_a_named_one_waits_while_the_rest_goes_on():
    world = World().converged()
    world.raw["runtime"], world.held = runtime_section({}), set()
    assert ids(world.plan(), "warning") == ["runtime.none"]
    plan = world.plan(runtime={"kind": "containerd"})
    assert find(plan, "runtime.absent").waits
    assert [change.fix.step for change in plan.changes] == ["set_holds"]
    world.raw["runtime"]["units"]["containerd.service"] = unit(
        "containerd.service", active="failed"
    )
    assert "runtime.stopped" in ids(world.plan())


@pytest.mark.parametrize(
    ("endpoint", "used"),
    [
        ("unix:///var/run/crio/crio.sock", "crio"),
        ("unix:///run/cri-dockerd.sock", "docker"),
        ("unix:///run/k3s/containerd/containerd.sock", "k3s"),
        ("unix:///run/k0s/containerd.sock", "k0s"),
    ],
)
def test_a_containerd_beside_the_kubelets_own_is_left_alone(endpoint, used):
    world = World().converged().runtime({})
    world.raw["runtime"]["kubelet"] = endpoint
    assert (ids(world.plan()), world.plan().changes) == (["runtime.stopped"], [])
    conflict = find(world.plan(runtime={"kind": "containerd"}), "runtime.conflict")
    assert (conflict.observed, conflict.blocks) == (used, True)


def test_a_runtime_that_the_tool_does_not_know_is_a_warning():
    world = World().converged().runtime({})
    world.raw["runtime"]["kubelet"] = "unix:///var/snap/microk8s/common/run/containerd.sock"
    assert (ids(world.plan(), "warning"), world.plan().changes) == (["runtime.unsupported"], [])


def test_a_json_merge_keeps_order_indentation_and_text():
    text = '{\n\t"z": "é",\n\t"runtimes": {}\n}\n'
    merged, _ = merge(text.encode(), [{"key": ["runtimes", "n"], "value": 1}], "JSON")
    assert merged.decode() == text.replace("{}", '{\n\t\t"n": 1\n\t}')


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\n[a]\nx = 1 # why\n\n[z]\n[a.c]\ny = 2\n",
        "a.x = 1\n",
        "a = {x = 1}\n",
        "[a.b.deep]\nx = 1\n[other]\n[a.c]\n",
        "[a]\r\nx = 1\r\n",
        "[a]\nx = 1",
    ],
)
def test_a_merge_adds_its_keys_and_keeps_the_rest(text):
    settings = [{"key": ["a", "b", "k.k"], "value": '{{ "v" }}'}, {"key": ["top"], "value": True}]
    merged, changed = merge(text.encode(), settings)
    expected = tomllib.loads(text)
    expected.setdefault("a", {}).setdefault("b", {})["k.k"] = '{{ "v" }}'
    assert tomllib.loads(merged.decode()) == {**expected, "top": True}
    assert (merged.count(b"#"), len(changed)) == (text.count("#"), 2)
    assert merge(merged, settings) == (merged, [])


@pytest.mark.parametrize("text", ["password = hunter2", 'a = "hunter2"'])
def test_a_merge_that_cannot_work_says_so_without_quoting_the_file(text):
    with pytest.raises(MergeError) as error:
        merge(text.encode(), [{"key": ["a", "b"], "value": 1}])
    assert "hunter2" not in str(error.value)


def test_containerd_2_with_a_version_1_file_is_left_alone():
    plan = World().converged().runtime({CONFIG: handler("runc", "plugins.cri")}, "2.1.9").plan()
    assert (ids(plan), plan.changes) == (["runtime.config_outdated"], [])


def test_a_runtime_whose_binary_is_gone_is_pointed_at_the_toolkits():
    gone = "/usr/local/nvidia/toolkit/nvidia-container-runtime"
    files = {CONFIG: "version = 2\n" + handler("runc") + handler("nvidia", BinaryName=gone)}
    world = World().converged().runtime(files)
    world.raw["runtime"]["absent_binaries"] = [gone]
    assert section(mended(world, files)[1])["runtimes"]["nvidia"]["options"] == {
        "BinaryName": BINARY
    }


def test_the_diff_shows_our_keys_under_their_tables():
    world = World().converged().runtime({CONFIG: "version = 2\n" + handler("runc")})
    assert find(world.plan(), "runtime.missing").fix.diff() == [
        f"{CONFIG}:",
        f"+ [{CRI}.containerd.runtimes.nvidia]",
        '+ runtime_type = "io.containerd.runc.v2"',
        f"+ [{CRI}.containerd.runtimes.nvidia.options]",
        f'+ BinaryName = "{BINARY}"',
    ]


def test_a_kubelet_that_names_no_endpoint_uses_its_distributions_runtime():
    world = World().converged()
    world.raw["runtime"]["kubelet"] = ""
    assert find(world.plan(runtime={"kind": "docker"}), "runtime.conflict").observed == "containerd"
    world.raw["runtime"]["rke2"] = world.raw["runtime"]["containerd"]
    assert find(world.plan(runtime={"kind": "docker"}), "runtime.conflict").observed == "rke2"
