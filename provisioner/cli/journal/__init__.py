"""The commands that only read or write a node's journal: history, pause, resume, acknowledge."""
