"""Knowledge as data: GPUs, driver branches, operating systems and package names."""
