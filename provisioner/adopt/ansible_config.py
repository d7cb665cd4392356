"""An ansible.cfg: the inventory sources that it names. No other setting of it is followed."""

import configparser
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from provisioner.adopt.imported import SourceError, shown

NAME = "ansible.cfg"
_SSH_ADVICE = "put what is needed in ~/.ssh/config, or set ssh.bastion"
# Settings that change how Ansible reaches a host, and what takes the place of each here.
_CONNECTION = {
    ("defaults", "remote_user"): "set ssh.user",
    ("defaults", "remote_port"): "set ssh.port",
    ("defaults", "private_key_file"): "set ssh.key_file",
    ("privilege_escalation", "become_method"): "only sudo is used here",
    ("ssh_connection", "ssh_args"): _SSH_ADVICE,
    ("ssh_connection", "ssh_common_args"): _SSH_ADVICE,
    ("ssh_connection", "ssh_extra_args"): _SSH_ADVICE,
}
# Settings that change which variables Ansible gives a host.
_VARIABLES = (
    ("defaults", "inventory_ignore_extensions"),
    ("defaults", "inventory_ignore_patterns"),
    ("defaults", "playbook_dir"),
    ("defaults", "precedence"),
    ("defaults", "vars_plugins"),
    ("defaults", "vars_plugins_enabled"),
    ("defaults", "yaml_valid_extensions"),
    ("inventory", "ignore_extensions"),
    ("inventory", "ignore_patterns"),
)


@dataclass(frozen=True)
class Config:
    path: Path
    sources: tuple[Path, ...]  # absolute, in the order of merging
    notes: tuple[str, ...]  # about the settings that are not followed

    def covers(self, source: Path) -> bool:
        """Whether the source is one that this file names, or lies in a folder that it names."""
        return any(source.resolve().is_relative_to(own.resolve()) for own in self.sources)


def is_config(path: Path) -> bool:
    """An inventory may end in .cfg too, but it has no `inventory` setting."""
    if path.suffix != ".cfg" or not path.is_file():
        return False
    if path.name in (NAME, f".{NAME}"):
        return True
    try:
        return bool(read(path).sources)
    except SourceError:
        return False


def read(path: Path) -> Config:
    parser = configparser.ConfigParser(inline_comment_prefixes=(";",))
    try:
        parser.read_string(path.read_text("utf-8-sig"))
        setting = parser.get("defaults", "inventory", raw=True, fallback="")
    except OSError as error:
        raise SourceError(f"{shown(path)} cannot be read: {error.strerror}") from None
    except (configparser.Error, UnicodeError):
        # The parser's own message quotes the line, which may hold a password.
        raise SourceError(f"{shown(path)} is not an INI file in UTF-8, as Ansible needs") from None
    names = [name.strip() for name in setting.strip("\"'").split(",") if name.strip()]
    advice = _CONNECTION | dict.fromkeys(_VARIABLES, "compare with `ansible-inventory --list`")
    notes = [
        f"{shown(path)} sets {name}, which was not imported: {advice[section, name]}"
        for section, name in advice
        if parser.has_option(section, name)
    ]
    return Config(path, tuple(_resolved(name, path.parent) for name in names), tuple(notes))


def _resolved(name: str, folder: Path) -> Path:
    expanded = os.path.expanduser(os.path.expandvars(name.replace("{{CWD}}", os.getcwd())))
    return Path(os.path.abspath(folder / expanded))


def near(source: Path) -> Iterator[Path]:
    """The files that Ansible may be run with for this source, the likeliest first."""
    places = [Path.cwd() / NAME]
    if chosen := os.environ.get("ANSIBLE_CONFIG"):
        path = Path(os.path.expanduser(chosen))
        places.insert(0, path / NAME if os.path.isdir(path) else path)
    # As deep as PROJECT/inventories/production/hosts.
    places += [folder / NAME for folder in (source, *source.parents[:3])]
    places += [Path(os.path.expanduser(f"~/.{NAME}")), Path("/etc/ansible", NAME)]
    return filter(os.path.isfile, dict.fromkeys(places))
