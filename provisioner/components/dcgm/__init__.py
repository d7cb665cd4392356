"""NVIDIA's Data Center GPU Manager: its host engine, `dcgmi`, and its exporter of metrics."""
