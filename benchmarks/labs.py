"""The lab nodes that the benchmarks run on, and the released code that they compare with."""

import compileall
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.contenders import HERE, Contenders
from lab import nodes
from lab.host import podman, run

SYSTEM = "ubuntu-24.04"
RELEASE = "d3f59af"
APPLY = ("apply", "--yes", "--allow=reboot")
_SSHD_SETTINGS = "/etc/ssh/sshd_config.d/lab.conf"


@contextmanager
def lab(count: int, snapshot: str | None = None) -> Iterator[tuple[nodes.Lab, Path]]:
    """It comes with its inventory, which sets no limit on disruption: the playbook has none."""
    with tempfile.TemporaryDirectory(prefix="bench") as name:
        try:
            started = nodes.up(Path(name), SYSTEM, count=count, snapshot=snapshot)
            assert isinstance(started, nodes.Lab)
            with (inventory := Path(name, "inventory.yaml")).open("a") as handle:
                handle.write("rollout: {max_unavailable: 100%}\n")
            yield started, inventory
        finally:
            nodes.down(Path(name))


@contextmanager
def converged_by(tree: Path) -> Iterator[str]:
    """The snapshot of a node that this checkout's code has prepared."""
    snapshot = f"localhost/provisioner-lab-converged:bench-{tree.name.lower()}"
    with lab(1) as (started, inventory):
        Contenders(inventory, 1).ours(*APPLY, tree=tree)
        # The tests save time with a cheap key exchange. Users' nodes have OpenSSH's default.
        run(*started.command("gpu01", "sed", "-i", "/^KexAlgorithms/d", _SSHD_SETTINGS))
        podman("commit", "--quiet", started.container("gpu01"), snapshot)
    try:
        yield snapshot
    finally:
        podman("rmi", "--force", snapshot)


@contextmanager
def released_tree() -> Iterator[Path]:
    """A checkout of the release, compiled as an installed one is."""
    with tempfile.TemporaryDirectory(prefix="bench") as name:
        tree = Path(name, RELEASE)
        git = ["git", "-c", "safe.directory=*", "-C", str(HERE.parent)]
        archive = subprocess.check_output([*git, "archive", f"--prefix={RELEASE}/", RELEASE])
        subprocess.run(["tar", "-x", "-C", name], input=archive, check=True)
        compileall.compile_dir(tree / "provisioner", quiet=1)
        yield tree
