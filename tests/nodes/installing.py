"""Fresh environments with the product installed in them, outside the checkout."""

import re
import shutil
import sys

import yaml

from lab.host import run
from tests.beds import ROOT


def environment(folder, *requirements, python=sys.executable):
    run(python, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", *requirements)
    return folder / "bin"


def repository(folder):
    """The working tree as a git repository of its own."""
    for name in run("git", "-C", ROOT, "ls-files", "-co", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for argv in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *argv)
    return folder


def accepted_ansible():
    """The first release that the collection accepts, and the last minor version."""
    accepted = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["requires_ansible"]
    oldest, refused_minor = re.fullmatch(r">=([\d.]+),<2\.(\d+)\.0", accepted).groups()
    return {"oldest": oldest, "newest": f"2.{int(refused_minor) - 1}.*"}
