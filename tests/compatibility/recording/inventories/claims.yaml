# A KubeVirt claim in a namespace of its own, on a driver that the host has.
version: 1

nodes:
  gpu01: {driver: {version: "595"}}

cluster:
  sandbox: kubevirt
  operator: {version: v26.7.1}
  kubevirt: {version: v1.9.0, claims: {one: {gpus: 1, namespace: machines}}}
