import shutil
import sys
from contextlib import ExitStack
from functools import cache

import pytest

from lab import pythons
from lab.host import run
from tests.beds import other_python
from tests.cluster.bed import api_server
from tests.nodes.fleet import booted
from tests.nodes.installing import accepted_ansible, environment, repository
from tests.nodes.snapshots import Snapshots

SNAPSHOTS = pytest.StashKey[Snapshots]()
# The run ends soonest if the longest tests start first, and Molecule's short ones fill the gaps.
LONGEST = (
    "test_updates",
    "test_plain_ansible",
    "test_rollout_faults",
    "test_debian",
    "test_red_hat",
    "test_secure_boot",
    "test_runtime",
    "test_field_cases",
    "test_fabric",
    "test_health",
    "test_upgrade",
    "test_kubelet",
    "test_drift_table",
    "test_faults",
    "test_operator",
)


def pytest_configure(config):
    from_controller = getattr(config, "workerinput", {})
    config.stash[SNAPSHOTS] = Snapshots(from_controller.get("snapshots"))


def pytest_configure_node(node):
    node.workerinput["snapshots"] = node.config.stash[SNAPSHOTS].run_id


def pytest_unconfigure(config):
    if "snapshots" not in getattr(config, "workerinput", {}):
        config.stash[SNAPSHOTS].remove()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a node run in order on one worker."""
    for item in items:
        if "fleet" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=_place_in_the_run)


def _place_in_the_run(item):
    if item.path.stem in LONGEST:
        return LONGEST.index(item.path.stem)
    if item.path.stem == "test_roles":
        return len(LONGEST) + 1
    return len(LONGEST)


@pytest.fixture(scope="session")
def snapshots(pytestconfig):
    return pytestconfig.stash[SNAPSHOTS]


@pytest.fixture
def boot(tmp_path):
    """Boots a bare lab for this test alone. Its folder's name is awkward on purpose."""
    with ExitStack() as stack:
        yield lambda *a, **options: stack.enter_context(
            booted(tmp_path / "my lab 100%", *a, **options)
        )


@pytest.fixture
def boot_converged(boot, snapshots):
    """Boots a lab for this test alone, on which `apply` has run with the lab's own inventory."""

    def start(os_name="ubuntu-24.04", hardware="a100-pcie", count=1, **options):
        snapshot = snapshots.of(os_name, hardware)
        return boot(os_name, hardware=hardware, count=count, snapshot=snapshot, **options)

    return start


@pytest.fixture(scope="module")
def _shared_node(tmp_path_factory, snapshots):
    snapshot = snapshots.of("ubuntu-24.04", "a100-pcie")
    with booted(tmp_path_factory.mktemp("lab"), snapshot=snapshot) as fleet:
        yield fleet


@pytest.fixture
def fleet(_shared_node):
    """A converged node that the tests of one file share. Each must leave it converged."""
    yield _shared_node
    _shared_node.configure()
    _shared_node.assert_converged()


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """The `bin` folder of an installed wheel, with the "oldest" or "newest" Ansible beside it.

    Tests that use it belong in the xdist group "wheel", so that each is made once.
    """
    folder = tmp_path_factory.mktemp("wheel")
    source = repository(folder / "source")
    run(sys.executable, "-m", "build", "--outdir", folder, source)
    shutil.rmtree(source)
    [wheel] = folder.glob("*.whl")

    @cache
    def install(age):
        python = other_python(pythons.FOR_THE_NEWEST_ANSIBLE) if age == "newest" else sys.executable
        ansible = f"ansible-core=={accepted_ansible()[age]}"
        return environment(folder / f"my {age} env", wheel, ansible, python=python)

    return install


@pytest.fixture
def api(tmp_path):
    with api_server(tmp_path / "kubernetes", controllers="disruption-controller") as server:
        yield server
