from contextlib import ExitStack

import pytest

from tests.cluster.bed import api_server
from tests.nodes.fleet import booted


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a node run in order on one worker, and the longest tests start early."""
    for item in items:
        if "fleet" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(
        key=lambda item: item.path.stem not in ("test_debian", "test_upgrade", "test_red_hat")
    )


@pytest.fixture
def boot(tmp_path):
    """Boots a bare lab for this test alone. Its folder's name is awkward on purpose."""
    with ExitStack() as stack:
        yield lambda *a, **options: stack.enter_context(
            booted(tmp_path / "my lab 100%", *a, **options)
        )


@pytest.fixture(scope="module")
def _converged(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("lab")) as fleet:
        fleet.apply()
        yield fleet


@pytest.fixture
def fleet(_converged):
    """A converged node that the tests of one file share. Each must leave it converged."""
    yield _converged
    _converged.configure()
    _converged.check(0)


@pytest.fixture
def api(tmp_path):
    with api_server(tmp_path / "kubernetes", controllers="disruption-controller") as server:
        yield server
