"""The product as others get it: installed elsewhere, or rendered for plain Ansible."""

import os
import shutil
import subprocess

import pytest

from lab.host import run
from tests.nodes.fleet import CONFIG
from tests.nodes.installing import environment, repository


@pytest.mark.xdist_group("wheel")
@pytest.mark.parametrize("age", ["oldest", "newest"])
def test_the_wheel_converges_a_node_with_each_end_of_the_range_of_ansible(
    boot, tmp_path, installation, age
):
    assert_converges_with_its_bin_off_the_path(installation(age), boot, tmp_path)


@pytest.mark.slow
def test_a_copy_that_was_installed_from_git_converges_a_node(boot, tmp_path):
    source = repository(tmp_path / "source")
    folder = environment(tmp_path / "my env", f"git+file://{source}")
    shutil.rmtree(source)
    assert_converges_with_its_bin_off_the_path(folder, boot, tmp_path)


def assert_converges_with_its_bin_off_the_path(folder, boot, tmp_path):
    assert subprocess.run([folder / "python", "-c", "import lab"], cwd="/").returncode == 1

    fleet = boot()
    (tmp_path / "path").mkdir()
    (tmp_path / "path/ssh").symlink_to(shutil.which("ssh"))
    # The user's own Ansible settings must make no difference.
    (fleet.folder / "ansible.cfg").write_text("[defaults]\nroles_path = /nowhere\nstrategy = x\n")
    env = {"PATH": str(tmp_path / "path"), "ANSIBLE_STDOUT_CALLBACK": "nothing"}
    fleet.apply(command=[folder / "provisioner"], env=env)
    assert fleet.smi("persistence_mode") == ["Enabled"] * 4


def test_plain_ansible_carries_out_the_rendered_pass(boot, tmp_path):
    python = environment(tmp_path / "plain", "ansible-core") / "python"
    fleet = boot()
    fleet.configure(toolkit={"refuse_env_requests": True})
    before, first_boot = fleet.files(), fleet.boot_id()
    safe = fleet.run("render", "-o", "out", expect=0)
    assert "left out [restart]" in safe.out
    assert "takes no lock" in safe.out
    assert "configure_runtime" not in (fleet.folder / "out/playbook.yml").read_text()

    rendered = fleet.run("render", "-o", "out", "--allow", "reboot", "--json", expect=0)
    fleet.playbook("out", "--syntax-check", python=python)
    assert fleet.files() ^ before == set()

    fleet.playbook("out", python=python)
    described = {id for change in rendered.node()["changes"] for id in change["findings"]}
    assert described >= {"driver.missing", "toolkit.env_accepted", "runtime.missing"}
    assert fleet.check(3).ids() == ["driver.not_loaded"]
    assert fleet.boot_id() == first_boot
    assert "nvidia" in fleet.sh(f"cat {CONFIG}")
    assert "changed=0" in fleet.playbook("out", python=python)

    # With only a reboot left, the playbook is empty, and still valid.
    assert fleet.run("render", "-o", "out", "--allow", "reboot", "--json", expect=0).done() == []
    fleet.playbook("out", "--syntax-check", python=python)
    assert "did not write" in fleet.run("render", "-o", ".", expect=2).err


@pytest.mark.slow
def test_the_probe_sees_the_same_under_python_3_6(boot, python36):
    fleet = boot("ubuntu-22.04")
    fleet.apply()
    prefix = run(python36, "-c", "import sys; print(sys.prefix)").strip()
    fleet.sh(f"mkdir -p {os.path.dirname(prefix)}")
    fleet.copy(prefix, prefix)
    python = f"LD_LIBRARY_PATH={prefix}/lib {prefix}/bin/python3.6"
    assert fleet.sh(f"{python} -V").startswith("Python 3.6")

    old = fleet.probe(python, smi={"peer_to_peer": True})
    new = fleet.probe(smi={"peer_to_peer": True})
    assert old["host"].pop("python") != new["host"].pop("python")
    assert old["state"].pop("now") <= new["state"].pop("now")
    assert old == new
    assert "A100" in old["smi"]["query"]["out"]
    assert "nvidia" in old["runtime"]["containerd"]["live"]["options"]
