"""The commands that help to write an inventory and to look things up."""
