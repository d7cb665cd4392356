"""Node code about packages that needs no package manager."""

import os

import pytest

from provisioner.components.driver.actions import build as driver
from provisioner.packaging.node import exclusions
from provisioner.remote.shell import Failure


def test_dkms_is_told_to_ask_nothing(tmp_path, monkeypatch):
    dkms = tmp_path / "dkms"
    dkms.write_text('#!/bin/sh\necho "frontend: $DEBIAN_FRONTEND"\n')
    dkms.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path) + os.pathsep + os.environ["PATH"])
    monkeypatch.delenv("DEBIAN_FRONTEND", raising=False)
    monkeypatch.setattr(driver, "detached", lambda work: work())
    with pytest.raises(Failure, match="frontend: noninteractive"):
        driver.build_module("0.0-none", "580.1", "", check=False)


def test_every_kind_of_dnf_exclusion_is_found_with_its_line(monkeypatch):
    files = {
        "/etc/dnf/dnf.conf": "[main]\n#exclude=a\nexclude=\nexcludepkgs = kernel*,\n  kmod*\n",
        "/x.repo": "[a]\nname=a\n[b]\nincludepkgs=dkms\n",
        "/locks": "kernel-0:1-1.*\n!gcc-0:11-1.*\n",
    }
    monkeypatch.setattr(exclusions, "read", files.get)
    monkeypatch.setattr(exclusions.glob, "glob", lambda _: ["/x.repo"])
    found = [
        (r["file"], r["line"], r["patterns"], r.get("repository"), r.get("keeps_only"))
        for r in exclusions.of_dnf("/locks")
    ]
    assert found == [
        ("/etc/dnf/dnf.conf", 4, ["kernel*", "kmod*"], "", False),
        ("/x.repo", 4, ["dkms"], "b", True),
        ("/locks", 2, ["gcc-0:11-1.*"], None, None),
    ]
