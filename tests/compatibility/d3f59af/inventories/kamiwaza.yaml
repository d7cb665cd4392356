# Kamiwaza's guide: Ubuntu workers of a k0s cluster, with the driver and the toolkit on the host.
version: 1

defaults:
  os: ubuntu-24.04
  ssh: {user: ubuntu}
  driver: {version: "580"}
  # Tenants get only the GPUs that they ask Kubernetes for.
  toolkit: {version: "1.20.1", refuse_env_requests: true}
  # The VRAM plugin needs k0s started with --kubelet-root-dir=/var/lib/kubelet.
  runtime: {kind: k0s, kubelet_root: /var/lib/kubelet}
  gpus: {count: 4, model: A100 80GB, min_cuda: "13.0", peer_to_peer: true}
  # Kamiwaza's engines tolerate no taint.
  kubernetes: {remove_taints: true, mig_layout: gpu23-2x3g40gb}

nodes:
  gpu[01:02].example.com:

cluster:
  operator:
    version: v26.7.1
    registry: registry.example.com    # `cluster render` lists the images to copy there
  mig_layouts:
    gpu23-2x3g40gb:                   # one bridged pair stays whole
      - {devices: [0, 1], mig-enabled: false}
      - {devices: [2, 3], mig-enabled: true, mig-devices: {3g.40gb: 2}}
  vram_plugin: {version: "1.3.4", gpu_indices: [1]}
