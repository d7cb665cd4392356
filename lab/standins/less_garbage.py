"""Importing this spares a short-lived Python program the search for garbage that it hardly has."""

import atexit
import gc

gc.set_threshold(100_000)
# The collection at exit would visit every object, to free memory that is freed anyway.
atexit.register(gc.freeze)
