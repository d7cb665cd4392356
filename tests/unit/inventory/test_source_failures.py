"""The causes that are given for what ansible-core 2.19 and NetBox's plugin print."""

from subprocess import CompletedProcess

import pytest

from provisioner.inventory.live import failures

DENIED = "Permission denied: http://netbox/api/status/. This may impair functionality\n"
UNPARSED = "[WARNING]: Failed to parse inventory with 'auto' plugin: "


def cause(exit_code, stderr, stdout=""):
    return failures.cause(CompletedProcess([], exit_code, stdout, stderr), "")


@pytest.mark.parametrize(
    ("warning", "advice"),
    [
        ("Ansible is being run in a world writable directory (/ci), ignoring it", "ANSIBLE_CONFIG"),
        ("Error loading plugin 'community.sops.sops': No module", "plugin community.sops.sops"),
        ("Unable to load the cache plugin 'redis'.", "the plugin redis cannot be loaded"),
        ("Skipping 'hunter2' as this is not a valid group definition", "skips a key"),
        ("Something new about hunter2", "hosts may be missing"),
    ],
)
def test_a_warning_that_can_cost_a_host_is_named_even_after_a_harmless_one(warning, advice):
    harmless = "[WARNING]: Failed to load inventory plugin, skipping no.such.plugin\n"
    found = cause(0, f"{harmless}[WARNING]: {warning}\n")
    assert advice in found
    assert "hunter2" not in found


def test_a_home_that_is_read_only_is_no_failure():
    assert cause(0, "[WARNING]: Failed to create the directory '/.ansible': [Errno 13]\n") is None


def test_a_library_that_a_plugin_lacks_is_named():
    assert "library pytz" in cause(1, f"{UNPARSED}pytz must be installed to use this plugin")


def test_a_refused_token_is_named_whether_or_not_the_plugin_goes_on():
    assert "token" in cause(1, f"{UNPARSED}'netbox-version'", stdout=DENIED)
    assert "token" in failures.cause_of_printing(DENIED + '{"hosts": {}}')


@pytest.mark.parametrize("key", ["plugin:", "plugin :"])
def test_a_plugin_that_fails_is_told_from_a_file_without_hosts(tmp_path, key):
    source = tmp_path / "netbox.yml"
    source.write_text(f"---\n{key} netbox.netbox.nb_inventory\n")
    found = cause(1, f"[ERROR]: Completely failed to parse inventory source {source}\n")
    assert found.startswith(f"the plugin of {source} failed")
