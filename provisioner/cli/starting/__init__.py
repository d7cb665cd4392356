"""The commands that write a first inventory: init and import."""
