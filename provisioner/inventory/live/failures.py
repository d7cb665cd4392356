"""Says why a source gave no whole answer, from what Ansible printed.

The words are ours. Ansible's quote lines, which may hold passwords, so only the names of files,
plugins and libraries are taken from them.
"""

import os
import re
from subprocess import CompletedProcess

from provisioner.inventory.live import listing

# Any other warning may mean that hosts were skipped.
_HARMLESS_WARNINGS = (
    "Found both group and host with same name",
    "Found variable using reserved name",
    "Invalid characters were found in group names",
    "A duplicate localhost-like entry was found",
    r"Collection \S+ does not support Ansible version",
    "Deprecation warnings can be disabled",
    "Failed to create the directory",  # Ansible's own, in a home that is read-only
    # In a file of hosts, the same warning can mean that a group's hosts were replaced.
    r"Found duplicate mapping key .*\nOrigin: .*/(group|host)_vars/",
)
# Matches the warning about a plugin that enable_plugins lists and that cannot be loaded.
# That is harmless, since a source that needs the plugin fails by itself.
_UNUSED_PLUGIN = re.compile(
    r"(\[WARNING\]: Error loading plugin .*\n)?\[WARNING\]: Failed to load inventory plugin, .*"
)
_CONFIG_IS_IGNORED = {
    "being run in a world writable directory": (
        "Ansible ignores the ansible.cfg of a folder that everyone may write to: name the file "
        "in ANSIBLE_CONFIG, or run `chmod o-w` on the folder"
    ),
}
_LACKS_LIBRARY = r"its plugin needs the Python library \1: install it beside provisioner"
# What Ansible says, and what we say in its place. The first that matches counts.
_CAUSES = {
    r"no vault secrets found|no vault secrets were found that could decrypt": (
        "it has a Vault-encrypted file, and the password is missing or wrong: give "
        "--ask-vault-pass or --vault-password-file, or set ANSIBLE_VAULT_PASSWORD_FILE"
    ),
    r"vault password (file|script)|Invalid vault password": "the Vault password cannot be read",
    **_CONFIG_IS_IGNORED,
    r"script returned non-zero exit code (-?\d+)": r"its script exited \1",
    r"unknown plugin '([\w.]+)'": r"the plugin \1 is not installed: install its collection",
    r"(\w+) must be installed to use this plugin": _LACKS_LIBRARY,
    r"Failed to import the required Python library \(([\w .,-]+)\)": _LACKS_LIBRARY,
}
_CAUSES_OF_WARNINGS = {
    **_CONFIG_IS_IGNORED,
    r"Found duplicate mapping key .*\nOrigin: (.+:\d+):\d+\n": (
        r"the key at \1 is given twice, so hosts may be missing"
    ),
    r"(Error loading|Unable to load the cache) plugin '([\w.]+)'": (
        r"the plugin \2 cannot be loaded: install its collection, or take it out of ansible.cfg"
    ),
    r"Skipping (unexpected key|key|'.*' as this is not a valid group)": (
        "Ansible skips a key that is not a group, `hosts`, `children` or `vars`, or that holds no "
        "mapping, so hosts may be missing"
    ),
}
# NetBox's plugin prints this for an answer of 403, and goes on with the hosts that it has.
_DENIED = re.compile(r"(?m)^Permission denied: http")
_TOKEN_IS_REFUSED = "its server denies access: check that the token is valid, and what it may read"


def cause(result: CompletedProcess[str], limit: str) -> str | None:
    """Return why hosts may be missing, or None if Ansible gave no sign of that."""
    if result.returncode == 0:
        return _cause_among_warnings(result.stderr)
    if _DENIED.search(result.stdout):
        return _TOKEN_IS_REFUSED
    if known := _first_match(_CAUSES, result.stderr):
        return known
    if found := re.search(r"Could not match supplied host pattern, ignoring: (.*)", result.stderr):
        term = f"the term {found[1]}" if found[1] in limit else "a term"
        return f"{term} of nodes_from.limit matches no host or group"
    if found := re.search(r"Completely failed to parse inventory source (.+)", result.stderr):
        return _cause_of_unparsed(found[1])
    return f"ansible-inventory exited {result.returncode}"


def cause_of_printing(stdout: str) -> str:
    """Return why Ansible's answer is not JSON alone."""
    if _DENIED.search(stdout):
        return f"the source cannot be read: {_TOKEN_IS_REFUSED}"
    return "a plugin printed into Ansible's answer, so hosts may be missing"


def _cause_among_warnings(stderr: str) -> str | None:
    for warning in re.split(r"(?m)^\[(?:WARNING|ERROR)\]: ", _UNUSED_PLUGIN.sub("", stderr))[1:]:
        if not any(re.match(harmless, warning) for harmless in _HARMLESS_WARNINGS):
            known = _first_match(_CAUSES_OF_WARNINGS, warning)
            return known or "Ansible warns of it, so hosts may be missing"
    return None


def _cause_of_unparsed(path: str) -> str:
    if listing.is_program(path) and not os.access(path, os.X_OK):
        return f"the script {path} is not executable"
    if listing.is_plugin_file(path):
        return f"the plugin of {path} failed: check its settings, its server and its token"
    return f"Ansible gets no hosts from {path}"


def _first_match(causes: dict[str, str], text: str) -> str | None:
    for pattern, wording in causes.items():
        if found := re.search(pattern, text):
            return found.expand(wording)
    return None
