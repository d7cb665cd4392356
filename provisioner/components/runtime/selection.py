"""Which of a node's container runtimes is the one that matters."""

from provisioner.components.facts import Facts
from provisioner.components.node import Node

# A word in the kubelet's endpoint, and the runtime that it means. The first that matches counts.
ENDPOINTS = {
    "dockershim": "docker",
    "cri-dockerd": "docker",
    "crio": "crio",
    "/k0s/": "k0s",
    "/k3s/": "k3s",
    "/run/containerd/": "containerd",
}
# These bring their own kubelet and their own containerd.
BUNDLED = ("k0s", "rke2", "k3s")


def runtime_in_use(node: Node, facts: Facts) -> str | None:
    """The kubelet's runtime, or else the inventory's, or else the likeliest that runs."""
    if kind := runtime_of_kubelet(facts):
        return kind
    return _likeliest(facts) if node.runtime.kind == "auto" else node.runtime.kind


def runtime_of_kubelet(facts: Facts) -> str | None:
    """Its kind, or the endpoint itself if that is of no known kind."""
    endpoint = facts.runtime.kubelet_endpoint
    bundled = next((kind for kind in BUNDLED if kind in facts.runtime.running), None)
    if endpoint is None:
        return bundled
    if not endpoint:
        return bundled or "containerd"  # the kubelet's default
    kind = next((kind for word, kind in ENDPOINTS.items() if word in endpoint), endpoint)
    # RKE2 keeps its socket in k3s's folder.
    return "rke2" if (kind, bundled) == ("k3s", "rke2") else kind


def _likeliest(facts: Facts) -> str | None:
    """With no kubelet yet. A containerd beside Docker is there for Docker."""
    return next(
        (kind for kind in ("crio", "docker", "containerd") if kind in facts.runtime.running), None
    )
