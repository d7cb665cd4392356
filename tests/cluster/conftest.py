from contextlib import ExitStack

import pytest

from tests.cluster.bed import Bed, api_server


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def bed(tmp_path, stack):
    """Starts a server with these definitions, for this example inventory."""
    return lambda example, *crds, **options: Bed(
        stack.enter_context(api_server(tmp_path / "server", *crds, **options)), tmp_path, example
    )
