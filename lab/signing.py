"""The lab's keys: `archive` for the distributions, and `vendor` for other repositories."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from lab.host import CACHE, host_lock, run


@contextmanager
def _keyring(signer: str) -> Iterator[dict[str, str]]:
    home = CACHE / f"keys-{signer}"
    home.mkdir(mode=0o700, exist_ok=True)
    env = {"GNUPGHOME": str(home)}
    # Another lab would end the agent under this one.
    with host_lock("keys"):
        try:
            if not run("gpg", "--list-secret-keys", env=env):
                create = ("--quick-generate-key", f"lab-{signer}", "rsa2048", "sign", "never")
                run("gpg", "--batch", "--passphrase", "", *create, env=env)
            yield env
        finally:
            run("gpgconf", "--kill", "gpg-agent", env=env)


def gpg(signer: str, *argv: str, stdin: str = "") -> str:
    with _keyring(signer) as env:
        return run("gpg", "--batch", *argv, stdin=stdin, env=env)


@cache
def public_key(signer: str) -> str:
    return gpg(signer, "--armor", "--export")


def sign_rpms(signer: str, files: list[Path]) -> None:
    with _keyring(signer) as env:
        macros = ("--define", f"_gpg_name lab-{signer}", "--define", "__gpg /usr/bin/gpg")
        run("rpmsign", *macros, "--addsign", *files, env=env)
