"""The package repositories that the driver and the toolkit come from."""
