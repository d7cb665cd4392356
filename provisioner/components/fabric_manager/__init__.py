"""Fabric Manager and IMEX, which connect GPUs through NVSwitches."""
