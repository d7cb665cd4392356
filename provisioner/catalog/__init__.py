"""Knowledge as data: GPUs, driver branches, MIG profiles and the GPU Operator's chart."""
