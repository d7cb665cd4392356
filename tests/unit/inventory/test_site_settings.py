"""`checks` and `packages`, as an inventory has them."""

import json
import shutil

import pytest
from click.testing import CliRunner

from provisioner.adopt import discover
from provisioner.cli import main
from provisioner.components.node import Node
from provisioner.components.site.packages import assess_unwanted
from provisioner.engine import site_roles
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load
from provisioner.packaging.questions import Unanswered
from tests.cases.healthy import planned

WITH_ROLE = "command: [x], role: ./roles/a, disruption: safe"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "roles/a/tasks").mkdir(parents=True)
    (tmp_path / "roles/a/tasks/main.yml").write_text("[]")

    def node(checks, own="{}", folder=tmp_path):
        path = folder / "inventory.yaml"
        path.write_text(
            f'defaults: {{driver: {{version: "580"}}, checks: {checks}}}\nnodes: {{a: {own}}}\n'
        )
        return load(path).nodes["a"]

    return node


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("command: mountpoint -q /scratch", "checks.a.command must be a list"),
        ("command: [mountpoint -q /scratch]", "a comma after each word"),
        ("command: [lsmod, '|', grep, lustre]", "no shell reads it"),
        ("command: [./check.sh]", "runs on the node"),
        ("command: [curl, {env: TOKEN}]", "with no secret"),
        ("impact: down", "checks.a.command is required"),
        ("command: [x], timeout: 5m", "120s or less"),
        ("command: [x], rol: x", "did you mean role?"),
        ("command: [x], role: ./roles/a", "checks.a.disruption is required with a role"),
        ("command: [x], disruption: reboot", "this check names none"),
        ("command: [x], role: a, disruption: safe", "such as ./roles/NAME"),
        ("command: [x], role: no.such.role, disruption: safe", "needs the collection no.such"),
        (WITH_ROLE + ", vars: {ansible_host: b}", "steer the run"),
        (WITH_ROLE + ", vars: {a-b: 1}", "must be a variable's name"),
        (WITH_ROLE + ", vars: {a: {command: ls}}", "looks like a secret"),
        (WITH_ROLE + ", vars: {a: [{command: [ls]}]}", "may or may not be meant as a secret"),
    ],
)
def test_a_wrong_check_is_named(read, check, words):
    with pytest.raises(InventoryError) as error:
        read(f"{{a: {{{check}}}}}")
    [problem] = error.value.problems
    assert words in f"{problem.path} {problem.message}"


@pytest.mark.parametrize("name", ["nvtop=3.0", "sudo-", "-y", "lib*", "./a.deb", "kernel-core"])
def test_packages_takes_only_plain_names(read, name):
    with pytest.raises(InventoryError, match=r"bare name|GPU stack"):
        read("{}", f'{{packages: [g++, python3.12, "{name}"]}}')
    assert read("{}", "{packages: [g++, python3.12]}").packages == ("g++", "python3.12")


def test_layers_merge_checks_and_their_variables_by_name(read):
    checks = read(
        f"{{a: {{{WITH_ROLE}, vars: {{x: 1, y: {{k: 1}}}}}}, b: {{command: [b]}}}}",
        "{checks: {a: {vars: {y: {l: 2}}}, b: {enabled: false}, c: {command: [c]}}}",
    ).checks
    assert (checks["a"].command, checks["a"].vars) == (("x",), {"x": 1, "y": {"l": 2}})
    assert [name for name in checks if checks[name].enabled] == ["a", "c"]


def test_variables_keep_their_types_and_their_text(read):
    typed = (
        "{n: 8, on: yes, mode: 0644, version: 2.10, text: '8', empty: null, list: [1, '{{ x }}'], "
        "data: {plain: {env: prod}}, key: {env: KEY}}"
    )
    variables = read(f"{{a: {{{WITH_ROLE}, vars: {typed}}}}}").checks["a"].vars
    assert variables.pop("key").env == "KEY"
    assert variables == {
        "n": 8,
        "on": True,
        "mode": "0644",
        "version": "2.10",
        "text": "8",
        "empty": None,
        "list": [1, "{{ x }}"],
        "data": {"env": "prod"},
    }


def test_validate_shows_no_vaulted_text(read, tmp_path):
    vaulted = '!vault "$ANSIBLE_VAULT;1.1;AES256\\n6162"'
    read(f"{{a: {{{WITH_ROLE}, vars: {{logins: [{{password: {vaulted}}}]}}}}}}")
    result = CliRunner().invoke(main, ["validate", "--json", "-i", tmp_path / "inventory.yaml"])
    shown = json.loads(result.stdout)["nodes"]["a"]["checks"]["a"]["vars"]
    assert shown == {"logins": [{"password": {"vault": "..."}}]}


def test_only_a_check_with_a_role_is_part_of_the_intent(read, tmp_path, tmp_path_factory):
    plain = read("{}").intent
    assert read("{a: {command: [x]}}").intent == plain
    assert read(f"{{a: {{{WITH_ROLE}, enabled: false}}}}").intent == plain

    checks = f"{{a: {{{WITH_ROLE}, vars: {{key: {{file: key.txt}}}}}}}}"
    first = read(checks).intent
    elsewhere = shutil.copytree(tmp_path, tmp_path_factory.mktemp("other") / "checkout")
    (elsewhere / "roles/a/tasks/.main.yml.swp").touch()
    assert plain != first == read(checks, folder=elsewhere).intent
    (elsewhere / "roles/a/tasks/main.yml").write_text("- ping:")
    assert read(checks, folder=elsewhere).intent != first


def test_links_in_a_role_are_followed_unless_they_lead_back_to_it(read, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/firmware").write_text("1")
    (tmp_path / "roles/a/files").symlink_to("../../shared")
    (tmp_path / "roles/a/tests").mkdir()
    (tmp_path / "roles/a/tests/a").symlink_to("..")
    (tmp_path / "roles/a/tests/roles").symlink_to("../..")
    node = read(f"{{a: {{{WITH_ROLE}}}}}")
    site_roles.copy([node.checks["a"].role], tmp_path / "out")
    copied = [path.name for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert sorted(copied) == ["firmware", "main.yml"]
    (tmp_path / "shared/firmware").write_text("2")
    assert read(f"{{a: {{{WITH_ROLE}}}}}").intent != node.intent


@pytest.mark.parametrize(
    ("path", "text", "has_vault"),
    [
        ("files/key", "$ANSIBLE_VAULT;1.1;AES256\n61", True),
        ("defaults/main.yml", "key: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  61", True),
        ("molecule/vars.yml", "$ANSIBLE_VAULT;1.1;AES256\n61", False),
    ],
)
def test_a_role_with_encrypted_files_is_known_as_such(read, tmp_path, path, text, has_vault):
    (tmp_path / "roles/a" / path).parent.mkdir()
    (tmp_path / "roles/a" / path).write_text(text)
    assert read(f"{{a: {{{WITH_ROLE}}}}}").checks["a"].role.has_vault == has_vault


def test_a_check_can_be_explained_by_its_own_name():
    result = CliRunner().invoke(main, ["explain", "site.scratch"])
    assert result.stdout.startswith("site.scratch\n")


def test_a_discovered_inventory_keeps_the_packages_that_we_installed():
    section = {"is_installed": {"nvtop": True, "gone": False}, "our_packages": ["gone", "nvtop"]}
    assert discover.settings(planned()[1]).get("packages") is None
    facts = planned({"site": section}, {"packages": ["nvtop"]})[1]
    assert discover.settings(facts)["packages"] == ["nvtop"]


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("nvidia-driver-580-server", "driver"),
        ("nvidia-imex-580", "driver"),
        ("cuda-drivers", "driver"),
        ("nvidia-open", "driver"),
        ("nvidia-driver-cuda", "driver"),
        ("nvidia-fabric-manager", "fabric_manager"),
        ("nvidia-driver-libs", "driver.extras"),
        ("datacenter-gpu-manager-4-core", "dcgm"),
    ],
)
def test_a_package_that_has_a_setting_of_its_own_is_refused(read, name, setting):
    with pytest.raises(InventoryError, match=f"see the setting.* {setting}"):
        read("{}", f"{{packages: [{name}]}}")


def test_nvidias_other_software_may_be_listed(read):
    names = ("nvidia-cuda-toolkit", "cuda-toolkit-12-8", "nvidia-gds", "nvidia-fs-dkms", "libnccl2")
    assert read("{}", f"{{packages: [{', '.join(names)}]}}").packages == names


@pytest.mark.parametrize("has_dcgm", [True, False])
def test_a_part_of_dcgm_that_leaves_the_list_stays_while_dcgm_is_enabled(has_dcgm):
    name = "datacenter-gpu-manager-4-cuda13"
    section = {"is_installed": {name: True}, "our_packages": [name]}
    facts = planned({"site": section}, {"packages": [name]})[1]
    node = Node(name="a", dcgm={"enabled": has_dcgm})
    if has_dcgm:
        assert not list(assess_unwanted(node, facts))
    else:
        with pytest.raises(Unanswered):  # whether it can be removed
            list(assess_unwanted(node, facts))
