# NVIDIA's guide to KubeVirt with DRA: whole GPUs go to virtual machines, claim by claim.
version: 1

defaults:
  os: ubuntu-24.04
  ssh: {user: ubuntu}
  driver: {owner: operator}             # `host` works too
  gpus: {count: 8, model: B200}
  fabric_manager: {mode: partitioned}   # so that a VM's GPUs share NVLink

nodes:
  hgx[1:2].example.com:

cluster:
  version: "1.34.3"
  allocation: dra
  sandbox: kubevirt                     # also turns the nodes' IOMMU on
  operator: {version: v26.7.1}
  kubevirt:
    version: v1.8.4
    claims:
      kubevirt-vfio-gpus: {gpus: 2, partitioned: true}
