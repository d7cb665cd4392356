"""Pack the node's code and one call into a script, and read the script's reply."""

import base64
import json
import re
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

MARKER = "provisioner-reply:"
PACKAGE = Path(__file__).parents[1]
_NODE_CODE = (
    "remote/*.py",
    "packaging/node/*.py",
    "components/*/probe.py",
    "components/*/probe/*.py",
    "components/*/actions.py",
    "components/*/actions/*.py",
)
_IMPORT = re.compile(r"from (provisioner[\w.]*) import (\([^)]*\)|.*)")

# The first interpreter that exists. Stock RHEL 8 has only the second.
COMMAND = (
    "for python in /usr/bin/python3 /usr/libexec/platform-python /usr/local/bin/python3; do "
    'if [ -x "$python" ]; then exec "$python" -I -S -B -; fi; done; '
    "echo 'the node has no Python 3: install its python3 package' >&2; exit 127"
)

_LOADER = """\
import gc
gc.disable()  # one call makes too little garbage to repay the search for it

import sys
if sys.version_info < (3, 6):
    sys.exit("the node's Python is too old: " + sys.executable + " is " + sys.version.split()[0])

import binascii, json, zlib
from importlib.machinery import ModuleSpec

SOURCES = json.loads(zlib.decompress(binascii.a2b_base64({sources})))
REQUEST = json.loads({request})

class Importer:
    def find_spec(self, name, path=None, target=None):
        if name in SOURCES:
            return ModuleSpec(name, self, is_package=SOURCES[name][0])

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(compile(SOURCES[module.__name__][1], module.__name__, "exec"), vars(module))

sys.meta_path.insert(0, Importer())
from provisioner.remote.main import serve
serve(REQUEST, {marker})
"""


def files() -> List[Path]:
    """All that runs on a node, relative to the package."""
    found = (path for pattern in _NODE_CODE for path in PACKAGE.glob(pattern))
    return sorted(path.relative_to(PACKAGE) for path in found)


@lru_cache(maxsize=None)
def probing_components() -> List[str]:
    """The components that have a probe."""
    probes = [*PACKAGE.glob("components/*/probe.py"), *PACKAGE.glob("components/*/probe")]
    return sorted(path.parent.name for path in probes)


@lru_cache(maxsize=None)
def modules() -> Dict[str, Tuple[bool, str]]:
    """Each module's name, with whether it is a package, and its text."""
    found: Dict[str, Tuple[bool, str]] = {}
    for path in files():
        if path == Path("remote/bundle.py"):
            continue
        for folder in path.parents:
            found.setdefault(".".join(("provisioner", *folder.parts)), (True, ""))
        is_package = path.name == "__init__.py"
        module = path.parent if is_package else path.with_suffix("")
        text = (PACKAGE / path).read_text("utf-8")
        found[".".join(("provisioner", *module.parts))] = (is_package, text)
    return found


def needed_by(name: str) -> Set[str]:
    """The modules that a call to a function of this one can come to import."""
    known = modules()
    needed: Set[str] = set()
    pending = [name, "provisioner.remote.main"]
    while pending:
        module = pending.pop()
        if module in needed or module not in known:
            continue
        needed.add(module)
        pending.append(module.rpartition(".")[0])
        if module == "provisioner.remote.probe":  # it imports these by their names
            pending += [f"provisioner.components.{each}.probe" for each in probing_components()]
        for origin, names in _IMPORT.findall(known[module][1]):
            # Each of the names may be a module too.
            pending += [origin, *(f"{origin}.{each}" for each in re.findall(r"\w+", names))]
    return needed


@lru_cache(maxsize=None)
def packed(name: str) -> bytes:
    """The modules that `needed_by` names, compressed.

    TCP starts slowly, so on a new connection a script of twice the size takes a round trip more.
    """
    sources = {each: modules()[each] for each in sorted(needed_by(name))}
    return base64.b64encode(zlib.compress(json.dumps(sources).encode()))


def script(
    function: Callable[..., Any],
    arguments: Dict[str, Any],
    token: str = "",
    only_if_idle: bool = False,
) -> str:
    """With `token`, the call is made only while that run holds the node's lock.

    With `only_if_idle`, it is made only while no job has a GPU.
    """
    request = {
        "module": function.__module__,
        "function": function.__name__,
        "arguments": arguments,
        "token": token,
        "only_if_idle": only_if_idle,
    }
    sources = repr(packed(function.__module__))
    return _LOADER.format(sources=sources, request=repr(json.dumps(request)), marker=repr(MARKER))


def reply(output: str) -> Optional[Dict[str, Any]]:
    """The script's answer, found among whatever the node's login scripts print."""
    _, _, after_marker = output.partition(MARKER)
    try:
        answer: Dict[str, Any] = json.loads(after_marker.partition("\n")[0])
    except ValueError:
        return None
    return answer
