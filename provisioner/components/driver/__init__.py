"""NVIDIA's driver, with its libraries and device nodes."""
