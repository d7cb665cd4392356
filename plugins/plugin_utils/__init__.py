"""What the action plugins share. Importing this makes the package `provisioner` importable."""

import sys
from pathlib import Path

# A collection that was built by ansible-galaxy or written by `provisioner render` carries the
# package in its own folder. One that pip installed has it beside it, on the path already.
_COLLECTION = Path(__file__).parents[2]
if (_COLLECTION / "provisioner").is_dir():
    sys.path.insert(0, str(_COLLECTION))
