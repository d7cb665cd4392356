defaults:
  driver:
    owner: operator
    version: 595.91.07
  repositories:
    cuda:
      key: vendor.asc
      url: file:/srv/mirror/cuda
    epel:
      key: vendor.asc
      url: file:/srv/mirror/epel
    toolkit:
      key: vendor.asc
      url: file:/srv/mirror/toolkit
  rhel:
    activation_key:
      file: activation_key
    org: '1234'
  ssh:
    key_file: id_ed25519
    known_hosts_file: known_hosts
    user: lab
nodes:
  gpu01:
    address: 10.89.2.3
rollout: {}
version: 1
