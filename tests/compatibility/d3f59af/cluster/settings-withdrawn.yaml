cluster:
  kubeconfig: /srv/fleet/server/kubeconfig
  operator:
    chart: /srv/fleet/gpu-operator-v26.7.1
    registry: registry.example.com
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
  gpu01: null
  gpu02: null
version: 1
