cluster:
  kubeconfig: /srv/fleet/server/kubeconfig
  mig_layouts:
    gpu23-2x3g40gb:
    - devices:
      - 0
      - 1
      mig-enabled: false
    - devices:
      - 2
      - 3
      mig-devices:
        3g.40gb: 2
      mig-enabled: true
  operator:
    chart: /srv/fleet/gpu-operator-v26.7.1
    registry: registry.example.com
    values:
      dcgmExporter:
        enabled: false
    version: v26.7.1
  timeout: 40s
defaults:
  driver:
    version: '580'
  gpus:
    count: 4
    min_cuda: '13.0'
    model: A100 80GB
    peer_to_peer: true
  os: ubuntu-24.04
  runtime:
    kind: k0s
    kubelet_root: /var/lib/kubelet
  ssh:
    user: ubuntu
  toolkit:
    refuse_env_requests: true
    version: 1.20.1
nodes:
  gpu01:
    kubernetes:
      mig_layout: gpu23-2x3g40gb
  gpu02:
    kubernetes:
      exclude: true
version: 1
