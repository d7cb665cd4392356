defaults:
  driver:
    source: distro
    version: '580'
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
    address: 10.89.2.3
rollout: {}
version: 1
