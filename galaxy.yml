---
namespace: provisioner
name: gpu
version: 0.1.0
description: Turns a few settings into working NVIDIA GPU nodes
readme: README.md
authors:
  - The provisioner project
tags: [linux, infrastructure, nvidia, gpu]
# The package `provisioner` goes in too, since the plugins import it.
build_ignore:
  - .*
  - "*.egg-info"
  - Makefile
  - benchmarks
  - dist
  - inventories
  - lab
  - molecule
  - pyproject.toml
  - tests
