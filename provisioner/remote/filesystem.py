"""Where the node's files are, for the code that searches them."""

ROOT = ""  # It comes before each absolute path. Tests put a temporary folder here.
