"""What DCGM's units and packages are called."""

# The packages' unit comes first. The other name is usual where someone has written their own.
ENGINE_UNITS = ("nvidia-dcgm.service", "dcgm.service")
EXPORTER_UNITS = ("nvidia-dcgm-exporter.service", "dcgm-exporter.service")
UNITS = (*ENGINE_UNITS, *EXPORTER_UNITS)

PACKAGE_PREFIX = "datacenter-gpu-manager"
OTHER_PACKAGES = ("libdcgm", "dcgmi", "nv-hostengine")  # from 4.7 on
# Each matches from the start of a package's name.
PACKAGE_PATTERNS = (PACKAGE_PREFIX, *(name + "$" for name in OTHER_PACKAGES))
