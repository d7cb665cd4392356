"""What a pod needs in order to use a GPU in an Edera zone."""

ZONE_ANNOTATIONS = {
    "dev.edera/kernel": "ghcr.io/edera-dev/zone-nvidiagpu-kernel:6.18.33-nvidia-595.71.05",
    "dev.edera/initial-memory-request": "8192",
    "dev.edera/resource-policy": "static",
}
CUDA_IMAGE = "nvidia/cuda:13.1.2-devel-ubuntu24.04"
