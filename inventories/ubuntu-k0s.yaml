# Ubuntu workers of a k0s cluster, with the driver and the toolkit on the host.
version: 1

defaults:
  ssh: {user: ubuntu}
  driver: {version: "580"}
  toolkit: {version: "1.20.1", refuse_env_requests: true}
  runtime: {kind: k0s}

groups:
  a100:
    gpus: {count: 4, model: A100, min_cuda: "13.0", peer_to_peer: true}

nodes:
  gpu[01:08].example.com: {group: a100}

rollout:
  max_unavailable: "25%"
