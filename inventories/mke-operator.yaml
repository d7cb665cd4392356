# MKE workers of three distributions, whose driver and toolkit come from the GPU Operator.
version: 1

defaults:
  driver: {owner: operator}
  runtime: {kind: docker}
  gpus: {model: A10G}

groups:
  ubuntu: {os: ubuntu-24.04, ssh: {user: ubuntu}}
  aws-rhel:
    os: rhel-9
    ssh: {user: ec2-user}
    rhel: {org: "1234", activation_key: {env: RHSM_KEY}}
  rocky: {os: rocky-9.6, ssh: {user: rocky}}

nodes:
  u[1:2].example.com: {group: ubuntu}
  r[1:2].example.com: {group: aws-rhel}
  k[1:2].example.com: {group: rocky}
