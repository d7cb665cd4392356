---
namespace: provisioner
name: gpu
version: 0.1.0
description: Turns a few settings into working NVIDIA GPU nodes
readme: README.md
authors:
  - The provisioner project
# Galaxy needs these two before it publishes a collection. Neither has been settled.
license: []
repository: ""
tags: [linux, infrastructure, nvidia, gpu]
# The package `provisioner` goes in too, since the plugins import it.
build_ignore:
  - .*
  - "*.egg-info"
  - Makefile
  - benchmarks
  - context
  - dist
  - inventories
  - lab
  - molecule
  - pyproject.toml
  - tests
