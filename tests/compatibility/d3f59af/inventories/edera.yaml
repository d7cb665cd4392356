# Edera's guide: the driver is in each zone's kernel, and the host has none.
version: 1

defaults:
  ssh: {user: ubuntu}
  driver: {owner: guest}
  gpus: {count: 1, model: H100}

nodes:
  zone-host.example.com:

cluster:
  sandbox: edera      # Edera's runtime and its RuntimeClass must be installed already
  operator: {version: v25.10.1}
