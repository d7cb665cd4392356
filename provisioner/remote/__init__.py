"""What all code that runs on a node shares: commands, files, the journal, the lock and detaching.

That code is this folder, packaging/node, and each component's `probe` and `actions`. It keeps to
the standard library of Python 3.6, and imports nothing else of this package. `bundle` packs it
into one script, which an action plugin pipes to the node's Python.
"""
