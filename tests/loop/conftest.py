import pytest

from provisioner.cluster import assess as cluster_assess
from provisioner.plan.plan import assess
from provisioner.rollout.nodes import survey
from tests.loop.cluster import Cluster
from tests.loop.fakes.machine import node_code_in_memory
from tests.loop.fleet import Fleet
from tests.loop.test_turn import with_scheduler

_plans = {}


def assess_once(node, facts):
    """Choosing packages is most of these tests' time, and `assess` is pure."""
    if not facts.answers:
        return assess(node, facts)
    key = repr((node, facts))
    if key not in _plans:
        _plans[key] = assess(node, facts)
    return _plans[key]


@pytest.fixture
def healthy(tmp_path, monkeypatch):
    """Makes a fleet on which nothing is due. Keywords are the top level of its inventory."""
    monkeypatch.setattr(survey, "assess", assess_once)
    with node_code_in_memory(monkeypatch):
        yield lambda count=1, **settings: Fleet(tmp_path, count, settings)


@pytest.fixture
def upgrading(healthy):
    """Makes a fleet of working nodes that each need a new driver, and then a reboot."""

    def make(count=1, **settings):
        fleet = healthy(count, **settings)
        fleet.driver = "595"
        return fleet

    return make


@pytest.fixture
def disrupting(healthy):
    """Makes a fleet under a scheduler, whose first node needs a restart."""

    def make(count=1, diagnostics=0, **health):
        fleet = healthy(count, defaults={"health": {"diagnostics": diagnostics, **health}})
        with_scheduler(fleet)
        for machine in fleet:
            machine.has_persistence = False
        return fleet

    return make


@pytest.fixture
def cluster(healthy, monkeypatch):
    """Four healthy nodes in a cluster, for `cluster apply`."""
    cluster = Cluster(healthy(4))
    for function in ("look", "assess", "assess_node"):
        monkeypatch.setattr(cluster_assess, function, getattr(cluster, function))
    return cluster
