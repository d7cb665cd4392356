version: 1

defaults:
  ssh: {user: lab, key_file: id_ed25519, known_hosts_file: known_hosts}
  driver: {version: "580"}
  repositories:
    cuda: {url: "file:/srv/mirror/cuda", key: vendor.asc}
    toolkit: {url: "file:/srv/mirror/toolkit", key: vendor.asc}

nodes:
  gpu01: {address: 10.89.2.3}
