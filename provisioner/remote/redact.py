"""Take secrets out of text before it leaves the node."""

import re
from typing import Callable, List, Tuple

HIDDEN = "<redacted>"

_TOKEN = re.compile(
    r'''
      (?P<comment>\#[^\n]*)
    | (?P<string>"""(?:\\.|[^\\])*?(?:"{3,5}|\Z) | \'\'\'.*?(?:\'{3,5}|\Z)
                 | "(?:\\[^\n]|[^"\\\n])*"? | \'[^\'\n]*\'?)
    | (?P<mark>[][{}=,\n])
    | (?P<space>[^\S\n]+)
    | (?P<word>[^][{}=,\s"\'\#]+)
    ''',
    re.VERBOSE | re.DOTALL,
)
_PART = r"""\s*(?:[\w-]+|"(?:\\.|[^"\\])*"|'[^']*')\s*"""
_KEY = re.compile(rf"{_PART}(?:\.{_PART})*")
# As a key with a value, as a flag, or as an HTTP header has it.
_SECRET_NAME = re.compile(
    r"((?:passw|token|secret|auth)[\w-]*[\\\"']*\s*[=:]|--[\w-]*(?:passw|token|secret)[\w-]*"
    r"|\bBearer\b).*",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"true|false|[-+]?\d{1,5}")


def urls(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", HIDDEN + "@", text)


def repository_urls(text: str) -> str:
    """Also without what looks like an access token in a path, as some package hosts have."""
    return re.sub(r"(?<=\w/)(?=\w*[A-Z])(?=\w*[a-z])[A-Za-z0-9]{16,}(?=/)", HIDDEN, urls(text))


def log_line(text: str) -> str:
    """Without logins in URLs, and without all that follows the name of a secret."""
    return _SECRET_NAME.sub(r"\1 " + HIDDEN, urls(text))


def toml(text: str, keep: Callable[[List[str]], bool]) -> str:
    """The same document without comments, and with only the values whose key path `keep` allows.

    Booleans and small numbers always stay. Nodes have no TOML parser, so this follows tokens.
    """
    result: List[str] = []
    start = 0  # of the tokens since the last mark
    table: List[str] = []
    key: List[str] = []
    # The open brackets of the current value, each with the path that led to it.
    nesting: List[Tuple[str, List[str]]] = []
    in_header = in_value = False
    for match in _TOKEN.finditer(text):
        kind, token = match.lastgroup, match.group()
        path = (nesting[-1][1] if nesting else table) + key
        was_value = in_value
        if kind == "comment":
            continue
        if kind in ("string", "word"):
            if in_value:
                token = urls(token) if _PLAIN.fullmatch(token) or keep(path) else f'"{HIDDEN}"'
            else:
                key += [token[1:-1]] if kind == "string" else [p for p in token.split(".") if p]
        elif token == "=":
            in_value = True
        elif token in "[{" and in_value:
            nesting.append((token, path))
            key, in_value = [], token == "["
        elif token == "[":
            in_header = True
        elif token in "]}" and nesting:
            nesting.pop()
            key, in_value = [], True
        elif token == "]" and in_header:
            table, key, in_header = key, [], False
        elif (token == "," and nesting and nesting[-1][0] == "{") or (
            token == "\n" and not nesting
        ):
            key, in_value = [], False
        if kind == "mark" and not was_value:
            result[start:] = [_key("".join(result[start:]), token)]
        result.append(token)
        if kind == "mark":
            start = len(result)
    if not in_value:
        result[start:] = [_key("".join(result[start:]), "")]
    return "".join(result)


def _key(text: str, end: str) -> str:
    """What stands where a key belongs, unless it is no key: a mistyped line may hold a secret."""
    is_key = end in ("=", "]") and _KEY.fullmatch(text)
    return text if is_key or not text.strip() else HIDDEN
