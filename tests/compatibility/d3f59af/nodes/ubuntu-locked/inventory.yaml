cluster:
  kubeconfig: kubeconfig
  timeout: 5s
defaults:
  driver:
    version: '595'
  kernel:
    args:
    - hugepages=4
  repositories:
    cuda:
      key: vendor.asc
      url: file:/srv/mirror/cuda
    toolkit:
      key: vendor.asc
      url: file:/srv/mirror/toolkit
  ssh:
    key_file: id_ed25519
    known_hosts_file: known_hosts
    user: lab
nodes:
  gpu01:
    address: 10.89.3.3
rollout:
  hooks:
    after:
    - sh
    - -c
    - touch hook-ran; while [ -e hold-the-hook ]; do sleep 0.2; done
version: 1
