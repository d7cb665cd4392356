# The settings of the cluster that the release's own examples leave out.
version: 1

defaults:
  driver: {version: "580"}
  gpus: {count: 2, model: A100 80GB}

nodes:
  gpu01: {kubernetes: {node_name: worker-1, mig_layout: halves}}

cluster:
  kubeconfig: kubeconfig
  context: production
  timeout: 20m
  allocation: device-plugin
  compute_domains: false
  operator:
    version: 26.7.1
    chart: oci://charts.example.com/gpu-operator
    release: gpus
    namespace: accelerators
    cdi: false
    pull_secrets: [mirror]
    values: {dcgmExporter: {enabled: false}}
  mig_layouts:
    halves:
      - {devices: [0], mig-enabled: false}
      - {devices: [1], device-filter: "0x20B510DE", mig-enabled: true, mig-devices: {3g.40gb: 2}}
  vram_plugin:
    version: "1.3.4"
    gpu_indices: [0]
    chart: example/vram-plugin
    values: {logLevel: debug}
  smoke: {registry: registry.example.com/smoke, namespace: tests}
