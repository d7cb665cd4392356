"""Pack this package and one call into a script, and read the script's reply."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any, Dict, Optional

MARKER = "provisioner-reply:"

# The first interpreter that exists. Stock RHEL 8 has only the second.
COMMAND = (
    "for python in /usr/bin/python3 /usr/libexec/platform-python /usr/local/bin/python3; do "
    'if [ -x "$python" ]; then exec "$python" -I -S -B -; fi; done; '
    "echo 'the node has no Python 3: install its python3 package' >&2; exit 127"
)

_LOADER = """\
import json, sys
from importlib.machinery import ModuleSpec

SOURCES, REQUEST = {sources}, json.loads({request})

class Importer:
    def find_spec(self, name, path=None, target=None):
        if name in SOURCES:
            return ModuleSpec(name, self, is_package=SOURCES[name][0])

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(compile(SOURCES[module.__name__][1], module.__name__, "exec"), vars(module))

sys.meta_path.insert(0, Importer())
from remote.main import serve
serve(REQUEST, {marker})
"""


@lru_cache(maxsize=None)
def sources() -> str:
    """Every module's text, as a Python literal."""
    root = Path(__file__).parent
    texts = {}
    for path in sorted(root.rglob("*.py")):
        is_package = path.name == "__init__.py"
        module = (path.parent if is_package else path.with_suffix("")).relative_to(root)
        texts[".".join(("remote", *module.parts))] = (is_package, path.read_text("utf-8"))
    return ascii(texts)


def script(request: Dict[str, Any]) -> str:
    return _LOADER.format(sources=sources(), request=repr(json.dumps(request)), marker=repr(MARKER))


def reply(output: str) -> Optional[Dict[str, Any]]:
    """The script's answer, found among whatever the node's login scripts print."""
    try:
        answer: Dict[str, Any] = json.loads(
            output[output.index(MARKER) :].split("\n")[0][len(MARKER) :]
        )
    except ValueError:
        return None
    return answer
