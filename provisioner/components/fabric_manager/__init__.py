"""Fabric Manager, which connects GPUs through NVSwitches."""
