#!/usr/bin/python3 -B
"""subscription-manager, with Red Hat's accounts in /etc/lab/accounts.json.

The accounts map an organisation to the SHA-256 of each activation key or `user:password`.
"""

import argparse
import configparser
import hashlib
import json
import platform
import sys
import time
from pathlib import Path

IDENTITY = Path("/etc/pki/consumer/cert.pem")
CONFIG = Path("/etc/rhsm/rhsm.conf")
RELEASE = Path("/var/lib/rhsm/release")
RELEASE_FILE = platform.freedesktop_os_release()


def stop(code: int, message: str) -> None:
    import logging  # Here, since every probe runs this program.

    logging.basicConfig(filename="/var/log/rhsm.log")
    logging.error(message)
    print(message, file=sys.stderr)
    sys.exit(code)


def settings() -> configparser.ConfigParser:
    parser = configparser.ConfigParser()
    parser.read(CONFIG)
    return parser


def refresh() -> None:
    Path("/etc/pki/entitlement/1.pem").write_text("entitlement")
    if settings()["rhsm"]["manage_repos"] == "1":
        major, arch = RELEASE_FILE["VERSION_ID"].split(".")[0], platform.machine()
        ids = {f"rhel-{major}-for-{arch}-{x.lower()}-rpms": x for x in ("BaseOS", "AppStream")}
        ids[f"codeready-builder-for-rhel-{major}-{arch}-rpms"] = "CRB"
        Path("/etc/yum.repos.d/redhat.repo").write_text(
            "\n".join(
                f"[{id}]\nname = {id}\nbaseurl = file:///srv/mirror/cdn/{part}/$basearch/os\n"
                f"enabled = {int(part != 'CRB')}\ngpgcheck = 1\n"
                "gpgkey = file:///etc/pki/rpm-gpg/RPM-GPG-KEY-lab\n"
                for id, part in ids.items()
            )
        )


def register(args: argparse.Namespace) -> None:
    if IDENTITY.exists():
        stop(64, "This system is already registered. Use --force to override")
    if args.activationkey and not args.org:
        stop(64, "Error: Must provide --org with activation keys.")
    if not (args.activationkey or args.password):
        stop(64, "Error: --password is a required parameter in non-interactive mode.")
    time.sleep(1)  # the server's answer, during which anyone can read the process list
    secret = args.activationkey or f"{args.username}:{args.password}"
    accounts = json.loads(Path("/etc/lab/accounts.json").read_text())
    digest = hashlib.sha256(secret.encode()).hexdigest()
    owners = [org for org, known in accounts.items() if digest in known and args.org in (None, org)]
    if not owners and args.activationkey:
        stop(70, f"None of the activation keys specified exist for this org: {secret}")
    if not owners:
        stop(70, "Invalid username or password.")
    IDENTITY.write_text(owners[0])
    refresh()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("action")
    for name in ("org", "activationkey", "username", "password", "set", "rhsm.manage_repos"):
        parser.add_argument(f"--{name}")
    for name in ("show", "list"):
        parser.add_argument(f"--{name}", action="store_true")
    args = parser.parse_args()
    if args.action == "register":
        register(args)
    elif args.action == "config":
        config = settings()
        config["rhsm"]["manage_repos"] = getattr(args, "rhsm.manage_repos")
        with CONFIG.open("w") as handle:
            config.write(handle)
    elif not IDENTITY.exists():
        stop(1, "This system is not yet registered. Try 'subscription-manager register --help'.")
    elif args.action == "identity":
        org = IDENTITY.read_text()
        print(f"system identity: 0-0\nname: {platform.node()}\norg name: {org}\norg ID: {org}")
    elif args.action in ("refresh", "repos"):
        refresh()
    elif args.action == "release" and args.set:
        RELEASE.write_text(args.set)
    elif args.action == "release":
        print(f"Release: {RELEASE.read_text()}" if RELEASE.exists() else "Release not set")
    else:
        stop(64, f"no such module: {args.action}")


if __name__ == "__main__":
    main()
