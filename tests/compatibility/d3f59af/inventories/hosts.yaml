# Every setting of a node, of the rollout and of drift, with a value other than its default.
version: 1

defaults:
  ssh:
    user: ops
    port: 2222
    key_file: keys/fleet
    bastion: ana@jump.example.com:2200
    known_hosts_file: known_hosts
    become_password: {env: SUDO_PASSWORD}
  driver: {version: "580"}

groups:
  a100:
    gpus: {count: 4, model: A100, min_cuda: "12.0", min_compute_capability: "8.0", peer_to_peer: true}
  tuned:
    persistence: false
    pin: false
    kernel: {upgrade: never, args: [hugepages=4, pci=realloc], iommu: true}
  slow: &slow {reboot_timeout: 1h30m}

nodes:
  gpu[01:03:2]: {group: [a100, tuned]}
  gpu03: {<<: *slow, pin: true, address: 192.0.2.3}
  ubuntu:
    os: Ubuntu-24.04
    execution_node: {ssh: ops@site.example.com:22}
    driver: {version: 550.120, source: distro, flavor: proprietary, modules: prebuilt}
    toolkit: {version: "1.20.1", refuse_env_requests: true}
    runtime: {kind: k0s, default: true, kubelet_root: /data/kubelet}
    repositories:
      distro: {url: "https://mirror.example.com/ubuntu", key: vendor.asc}
      cuda: {url: "https://mirror.example.com/cuda", key: "https://mirror.example.com/cuda.asc"}
      toolkit: {url: "file:/srv/mirror/toolkit", key: vendor.asc}
    ca_file: public.pem
    proxy:
      url: http://proxy.example.com:3128
      no_proxy: [example.com]
      username: ana
      password: {command: [pass, show, proxy]}
  rhel:
    os: rhel-9
    execution_node: {receptor: site-b, socket: receptor.sock, work_type: gpu}
    driver: {version: "595.91.07", source: nvidia, flavor: open, modules: dkms}
    kernel: {upgrade: full, iommu: false}
    rhel: {org: "1234", activation_key: {file: activation_key}, release: "9.6"}
    fabric_manager: {enabled: true, mode: partitioned, socket: /run/fabric/socket, reset_gpus: true}
    secure_boot:
      mok_password: {env: MOK_PASSWORD}
      signing: {certificate: public.pem, key: {file: fleet.key}}
      console:
        ipmi: {address: 192.0.2.9, port: 6230, user: admin, password: {env: BMC}, cipher_suite: 17}
  rhel-login:
    driver: {owner: operator, version: "595.91.07"}
    runtime: {kind: crio}
    rhel: {username: ana, password: {env: RHSM}}
  rocky:
    os: rocky-9.6
    toolkit: {refuse_env_requests: false}
    runtime: {kind: docker, default: false}
    rocky: {vault: true}
    repositories:
      epel: {url: "https://mirror.example.com/epel", key: vendor.asc}
      rocky_vault: {url: "https://mirror.example.com/vault", key: vendor.asc}
    secure_boot:
      mok_password: !vault |
        $ANSIBLE_VAULT;1.1;AES256
        3030
      console: {command: [virsh, console, rocky]}
  external:
    driver: {owner: external}
    toolkit: {owner: none}
    runtime: {kind: none}
    fabric_manager: {enabled: false}
    rocky: {vault: false}
  # A default that is written out gives the same digest as one that is not.
  spelt-out: {persistence: true, pin: true, kernel: {upgrade: if-needed}, runtime: {kind: auto}}

rollout:
  allow: restart
  max_unavailable: 25%
  max_failures: 2
  window: {days: [Saturday, sun], from: "22:00", to: "4:00", timezone: Europe/Berlin}
  drain: {timeout: 20m, delete_emptydir: true, force: true}
  hooks: {before: [./drain, --now], after: [./resume], timeout: 2h}

drift:
  repair: reboot
  max_nodes: 2
  prometheus_file: metrics/provisioner.prom
  webhook: {env: SLACK_URL}
