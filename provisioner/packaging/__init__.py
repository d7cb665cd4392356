"""apt and dnf: the distributions, package names and versions, sources and offers."""
