"""nvidia-peermem, through which network adapters reach the memory of the GPUs."""
