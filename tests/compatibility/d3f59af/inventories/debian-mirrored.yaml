# Debian nodes behind a bastion, with every package from the company's mirror.
version: 1

defaults:
  os: debian-13
  ssh:
    user: admin
    bastion: admin@jump.example.com
    become_password: {env: SUDO_PASSWORD}
  driver: {version: "595", source: nvidia}
  runtime: {kind: containerd}
  repositories:
    distro: {url: "https://mirror.example.com/debian"}
    cuda: {url: "https://mirror.example.com/cuda"}
    toolkit: {url: "https://mirror.example.com/libnvidia-container"}
  proxy:
    url: "http://proxy.example.com:3128"
    username: svc
    password: {file: ~/.config/proxy-password}

nodes:
  train01: {address: 192.0.2.11}
  train02: {address: 192.0.2.12, reboot_timeout: 45m}
