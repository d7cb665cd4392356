"""`--update`: newer drivers, kernels and system packages, the same on all like nodes."""
