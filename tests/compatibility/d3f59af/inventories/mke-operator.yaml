# Mirantis's guide: MKE workers whose driver and toolkit come from the GPU Operator.
version: 1

defaults:
  driver: {owner: operator, version: "595.91.07"}
  runtime: {kind: docker}
  gpus: {count: 1, model: A10G}

# Each OS gets an NVIDIADriver of its own.
groups:
  aws-rhel:
    os: rhel-9.8
    ssh: {user: ec2-user}
    # The driver container cannot use RHUI.
    rhel: {org: "1234", activation_key: {env: RHSM_KEY}}
  # Its kernel headers are only in the vault, which the container gets as a ConfigMap.
  rocky: {os: rocky-9.6, ssh: {user: rocky}}

nodes:
  r[1:2].example.com: {group: aws-rhel}
  k[1:2].example.com: {group: rocky}
  # A manager with a GPU, which the Operator is to leave alone.
  manager0.example.com: {managed: false, kubernetes: {exclude: true}}

cluster:
  platform: mke
  operator: {version: v26.7.1}
  mke:
    url: "https://mke.example.com"
    version: "3.8.17"
    username: admin
    password: {env: MKE_PASSWORD}
