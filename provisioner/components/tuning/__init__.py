"""The power limit, the ECC mode and the compute mode of the GPUs."""
