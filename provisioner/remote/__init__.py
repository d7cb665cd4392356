"""Code that runs on a node: standard library only, Python 3.6, relative imports.

`bundle` packs this folder into one script, which an action plugin pipes to the node's Python.
"""
