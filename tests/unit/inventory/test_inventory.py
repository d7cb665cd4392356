import json
import re
import textwrap
from contextlib import suppress

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from provisioner.cli import main
from provisioner.inventory import document, names
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.limit import select
from provisioner.inventory.load import load
from provisioner.model.secrets import SecretError

BASE = 'defaults: {driver: {version: "580"}}\n'


@pytest.fixture
def read(tmp_path):
    def reader(text):
        data = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
        (tmp_path / "inventory.yaml").write_bytes(data)
        return load(tmp_path / "inventory.yaml")

    return reader


def problems(read, text):
    with pytest.raises(InventoryError) as error:
        read(text)
    return error.value.problems


def test_the_nearer_setting_wins_and_mappings_merge(read, tmp_path):
    nodes = read("""
        defaults:
          driver: {version: 550.120, flavor: open}
          ssh: {user: a, key_file: keys/id, become_password: {env: A}}
          proxy: {url: "http://p:1", no_proxy: [x, y]}
        groups:
          one: {ssh: {user: b, port: 1}, pin: no}
          two: {ssh: {user: c, become_password: {file: pw}}, proxy: {no_proxy: [z]}}
        nodes:
          gpu02: {driver: {flavor: Proprietary}}
          gpu[01:03]: {group: [one, two], driver: {flavor: auto}}
          plain:
    """).nodes
    node = nodes["gpu02"]
    assert sorted(nodes) == ["gpu01", "gpu02", "gpu03", "plain"]
    assert (node.driver.version, node.driver.flavor, nodes["gpu01"].driver.flavor) == (
        "550.120",
        "proprietary",
        "auto",
    )
    assert (node.ssh.user, node.ssh.port, node.pin, node.address) == ("c", 1, False, "gpu02")
    assert node.ssh.key_file == str(tmp_path / "keys/id")
    assert node.ssh.become_password.reference() == {"file": str(tmp_path / "pw")}
    assert (node.proxy.url, node.proxy.no_proxy) == ("http://p:1", ("z",))
    assert (nodes["plain"].ssh.user, nodes["plain"].pin) == ("a", True)


def test_the_defaults_follow_the_drivers_owner(read):
    nodes = read("""
        nodes:
          operator: {driver: {owner: operator}}
          external: {driver: {owner: external}, pin: true}
    """).nodes
    resolved = [(n.persistence, n.pin, n.toolkit.owner) for n in nodes.values()]
    assert resolved == [(False, False, "operator"), (False, True, "host")]


def test_every_error_comes_at_once_with_its_line(read):
    found = problems(
        read,
        """\
        defaults:
          persistance: true
          ssh: {port: many, become_password: hunter2}
        groups:
          unused: {pin: maybe}
        nodes:
          a: {driver: {version: latest}}
          b: {group: unsed}
          c:
            driver: {version: "550"}
            gpus:
              min_cuda: "13.0"
          d: {}
          d: {}
        rollout: {max_unavailable: 0}
        """,
    )
    assert [(problem.line, problem.path) for problem in found] == [
        (2, "defaults.persistance"),
        (3, "defaults.ssh.become_password"),
        (3, "defaults.ssh.port"),
        (5, "groups.unused.pin"),
        (7, "nodes.a.driver.version"),
        (8, "nodes.b.group"),
        (12, "nodes.c.gpus.min_cuda"),
        (13, "nodes.d.driver.version"),
        (14, "nodes.d"),
        (15, "rollout.max_unavailable"),
    ]
    assert "did you mean persistence?" in found[0].message
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('proxy: {url: "http://u:hunter2@p:3128"}', "never written inline"),
        ('repositories: {cuda: {url: "https://u:hunter2@m/c"}}', "never written inline"),
        ('repositories: {cuda: {url: "https://m/c?token=hunter2"}}', "no query"),
        ('repositories: {cuda: {url: "https://m/c\\nTrusted: yes"}}', "plain URL"),
        ('repositories: {cuda: {url: "http://m/c"}}', "is not https"),
        ("repositories: {cuda: {key: inventory.yaml}}", "not an OpenPGP public key"),
        ("ca_file: nowhere.pem", "No such file"),
        ("ca_file: inventory.yaml", "no certificate"),
        ("ssh: {become_password: {hunter2}}", "exactly one of"),
        ("ssh: {become_password: {env: A, file: b}}", "exactly one of"),
        ('ssh: {become_password: {env: "$hunter2"}}', "name of an environment variable"),
        ("ssh: {user: -oProxyCommand=x}", "a user name"),
        ('ssh: {bastion: "a; reboot"}', "[user@]host[:port]"),
        ('address: "{{ x }}"', "a host name"),
        ("address: 192.0.2.1:22", "go under ssh"),
        ("address: {{ x }}", "quote a value"),
        ("{os: ubuntu-24.04, driver: {source: nvidia, modules: prebuilt}}", "come from Ubuntu"),
        ('driver: {version: "615", flavor: proprietary}', "no proprietary modules"),
        ("toolkit: {owner: none, refuse_env_requests: true}", "has no effect"),
        ("rhel: {activation_key: {env: K}}", "is required with rhel.activation_key"),
        ("rhel: {username: ana}", "is required for a login"),
        ("rhel: {username: ana, password: hunter2}", "never written inline"),
        ("rocky: {vault: sometimes}", "auto, true or false"),
        ("{os: rhel-9.6, driver: {source: distro}}", "from NVIDIA"),
        ("{persistence: true, driver: {owner: operator, version: 580.1.1}}", "driver container's"),
        ("reboot_timeout: 30", "a duration"),
        ("os: centos-7", "ubuntu-24.04"),
        ("pin: ", "has no value"),
        ("pin: !vault x", "tags are not supported"),
        ("driver: 580", "must be a mapping"),
        ("pin: *nowhere", "anchor"),
    ],
)
def test_bad_settings_are_explained_and_not_repeated(read, body, words):
    found = problems(read, f"{BASE}nodes:\n  a:\n    {body}\n")
    assert any(words in problem.message and problem.line == 4 for problem in found), found
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "at least `nodes`"),
        (BASE, "lists no node"),
        (BASE + "nodes: a", "must be a mapping"),
        (BASE + "version: 2\nnodes: {a: }", "must be 1"),
        (BASE + "pin: true\nnodes: {a: }", "move it under defaults"),
        (BASE + "nodes:\n  g[1:3]:\n  g[3:4]:", "g3 is already in the range g[1:3]"),
        (BASE + "nodes:\n  g[1:2]: {address: h}", "same machine as g1"),
        (BASE + "nodes:\n  g[3:1]:", "backwards"),
        (BASE + "nodes:\n  g[01:100]:", "same number of digits"),
        (BASE + "nodes:\n  g[0:999][0:999]:", "more than 100000"),
        (BASE + "nodes:\n  ../x:", "only letters"),
        (BASE + "nodes:\n  all:", "Ansible's name"),
        (BASE + "nodes:\n\ta:", "not tabs"),
        ("version:\xa01\nnodes: {}", "non-breaking space"),
        (BASE + "nodes: {a: }\n---\nnodes: {b: }", "second YAML document"),
        (BASE + 'nodes: {a: {ssh: {become_password: "hunter2', "not valid YAML"),
        ("a: " + "[" * 100 + "]" * 100, "levels deep"),
        (b"nodes: \xff", "not UTF-8"),
        (b"nodes: \x00", "control character"),
    ],
)
def test_bad_documents(read, text, words):
    found = problems(read, text)
    assert any(words in problem.message for problem in found), found
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_files_as_windows_saves_them_with_anchors(read, encoding):
    text = "nodes:\r\n  a: &x {driver: {version: R580}, pin: off}\r\n  b: {<<: *x, pin: on}\r\n"
    nodes = read(text.encode(encoding)).nodes
    assert [(n.driver.version, n.pin) for n in nodes.values()] == [("580", False), ("580", True)]


WORDS = st.sampled_from(
    [
        *("defaults", "nodes", "groups", "group", "ssh", "driver", "version", "become_password"),
        *("command", "env", "proxy", "url", "no_proxy", "repositories", "cuda", "key", "rollout"),
        *("max_unavailable", "580", "a[1:2]", "~", "é"),
    ]
)
TREES = st.recursive(
    WORDS | st.none(), lambda x: st.lists(x, max_size=2) | st.dictionaries(WORDS, x, max_size=4)
)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TREES)
def test_no_document_gets_past_the_loader_half_read(read, tree):
    with suppress(InventoryError):
        nodes = read(json.dumps({"nodes": {"a": tree}, "groups": tree, "rollout": tree})).nodes
        assert nodes["a"].driver.version


@given(st.sets(st.from_regex(r"[ab]-?[0-9]{0,3}(\.x)?", fullmatch=True), min_size=1))
def test_compressed_names_expand_to_the_same(given_names):
    terms = names.compress(given_names).split(",")
    assert sorted(name for term in terms for name in names.expand(term)) == sorted(given_names)


@pytest.mark.parametrize(
    ("limit", "chosen"),
    [
        ("g[2:3],b", "g2 g3 b"),
        ("hgx:!g1", "g2 g3"),
        ("!hgx", "b"),
        ("all,&g*,!g2", "g1 g3"),
        ("*l*", None),
        ("g1,!gx", None),
        ("", None),
        ("b,!b", None),
    ],
)
def test_limit(read, limit, chosen):
    nodes = read(BASE + "groups: {hgx: }\nnodes:\n  g[1:3]: {group: hgx}\n  b:").nodes
    if chosen:
        assert [node.name for node in select(nodes, limit)] == chosen.split()
    else:
        with pytest.raises(ValueError, match="no node"):
            select(nodes, limit)


def test_secrets_are_read_only_when_needed(read, tmp_path, monkeypatch):
    def secret(form):
        return (
            read(f"{BASE}nodes: {{a: {{ssh: {{become_password: {form}}}}}}}")
            .nodes["a"]
            .ssh.become_password
        )

    forms = [secret(f) for f in ("{env: NOT_YET}", "{file: pw}", "{command: [cat, pw]}")]
    for form in forms:
        with pytest.raises(SecretError):
            form.read()
    monkeypatch.setenv("NOT_YET", " s ")
    (tmp_path / "pw").write_text(" s \n")
    assert [form.read() for form in forms] == [" s "] * 3


@pytest.mark.parametrize(
    "command", [["validate"], ["check"], ["plan"], ["apply"], ["render", "-o", "x"]]
)
def test_every_command_exits_2_on_a_bad_inventory(tmp_path, command):
    path = tmp_path / "i.yaml"
    path.write_text('nodes:\n  a: {"\\e[2J": 1}\n')
    result = CliRunner().invoke(main, [*command, "-i", str(path)])
    assert result.exit_code == 2
    assert re.search(r"i.yaml:2: nodes.a.\\x1b\[2J: is not a setting", result.output)
    document = json.loads(CliRunner().invoke(main, [*command, "-i", str(path), "--json"]).stdout)
    assert document["version"] == 1
    assert [(e["file"], e["line"], sorted(e)) for e in document["errors"]] == [
        (str(path), 2, ["file", "line", "message", "path"])
    ] * 2


def test_merged_keys_keep_the_files_order(tmp_path):
    names = [f"key{number}" for number in range(20)]
    path = tmp_path / "merged.yaml"
    path.write_text(f"a: &x {{{', '.join(f'{name}: 1' for name in names)}}}\nb: {{<<: *x}}\n")
    assert list(document.read(path)[0]["b"]) == names


def test_a_missing_file_names_its_cure(tmp_path):
    with pytest.raises(InventoryError, match="does not exist: name yours with -i, or write one"):
        load(tmp_path / "inventory.yaml")
