"""Kernel arguments and the IOMMU."""
