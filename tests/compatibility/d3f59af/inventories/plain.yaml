# Nodes with the driver and the container toolkit on the host. docs/settings.md has every setting.
version: 1

defaults:
  ssh: {user: ubuntu}           # the rest comes from ~/.ssh/config and your agent
  driver: {version: "580"}      # a branch, or a full version
  # gpus: {count: 8, model: H100}

nodes:
  gpu[01:04].example.com:

rollout:
  max_unavailable: 1            # nodes that may be disrupted at once
