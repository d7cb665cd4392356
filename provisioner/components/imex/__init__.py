"""IMEX, which lets GPUs in different nodes of one NVLink domain share their memory."""
