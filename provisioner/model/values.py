"""The kinds of value that settings take."""

import base64
import os
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
)

from provisioner.model.scalars import Unquoted, with_helm_types
from provisioner.packaging.distributions import DISTRIBUTIONS, REFUSED, find, proper_name
from provisioner.remote.network import dearmor

_HOST = r"(?:[A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])"
_USER = r"[A-Za-z0-9_][A-Za-z0-9_.@-]*"
DURATION = r"(?=[1-9])(\d{1,2}d)?(\d{1,3}h)?(\d{1,4}m)?(\d{1,5}s)?"
_SECONDS_PER_UNIT = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def matching(pattern: str, expected: str) -> AfterValidator:
    """Refuses text that does not match, with the message "must be `expected`"."""
    compiled = re.compile(pattern, re.ASCII)

    def check(text: str) -> str:
        if not compiled.fullmatch(text):
            raise ValueError(f"must be {expected}")
        return text

    return AfterValidator(check)


def tidied(tidy: Callable[[str], str]) -> BeforeValidator:
    """Rewrites text before it is validated, and leaves any other value to be refused."""
    return BeforeValidator(lambda value: tidy(value) if isinstance(value, str) else value)


def seconds(duration: str) -> int:
    """The length of a valid duration, such as `1h30m`."""
    return sum(
        int(count) * _SECONDS_PER_UNIT[unit] for count, unit in re.findall(r"(\d+)(\w)", duration)
    )


def local_path(text: str, info: ValidationInfo) -> str:
    """The absolute path of a file on the controller, which need not exist."""
    if not text or re.search(r'["\\\x00-\x1f\x7f]|\$\{', text):
        raise ValueError("must be a path without double quotes, backslashes, `${` or line breaks")
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return os.path.normpath(folder / os.path.expanduser(text))


def _is_plain_url(text: str, schemes: tuple[str, ...]) -> bool:
    if not re.fullmatch(r"[A-Za-z0-9_.~:/%+=,\[\]-]+", text):
        return False
    try:
        parts = urlsplit(text)
        if parts.scheme not in schemes or parts.port == 0:
            return False
    except ValueError:
        return False
    if parts.scheme == "file":
        return parts.path.startswith("/")
    return bool(parts.hostname)


def url(*schemes: str) -> Callable[[str], str]:
    """A validator for URLs that have one of these schemes."""

    def check(text: str) -> str:
        if "@" in text:
            raise ValueError(
                "holds a login, and secrets are never written inline: use proxy.password for a "
                "proxy, or the node's /etc/apt/auth.conf.d for a mirror"
            )
        if not _is_plain_url(text, schemes):
            starts = " or ".join(f"{scheme}:" for scheme in schemes)
            raise ValueError(f"must be a plain URL that starts with {starts}, with no query")
        return text.rstrip("/")

    return check


@dataclass(frozen=True)
class PublicFile:
    """A key or certificate. A local one is read with the inventory, so planning does no I/O."""

    location: str
    content: str = ""  # empty for a URL


def local_file(value: Any, info: ValidationInfo) -> tuple[str, bytes]:
    """The path and the content of a small file on the controller."""
    if not isinstance(value, str):
        raise ValueError("must be a path")
    path = local_path(value, info)
    try:
        with open(path, "rb") as handle:
            return path, handle.read(1 << 20)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def _key(value: Any, info: ValidationInfo) -> PublicFile:
    if isinstance(value, str) and "://" in value:
        return PublicFile(url("https")(value))
    path, data = local_file(value, info)
    key = dearmor(data)
    if key is None:
        raise ValueError(f"{path} is not an OpenPGP public key")
    return PublicFile(path, base64.b64encode(key).decode())


def _certificates(value: Any, info: ValidationInfo) -> PublicFile:
    path, data = local_file(value, info)
    # Only the certificates: a PEM file may hold a private key as well.
    blocks = re.findall(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----", data)
    text = "".join(block.decode() + "\n" for block in blocks)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise ValueError(f"{path} holds no certificate in PEM form") from None
    return PublicFile(path, text)


@dataclass(frozen=True)
class Program:
    """A command to run on the controller, in the inventory's folder."""

    argv: tuple[str, ...]
    folder: str


def _program(value: Any, info: ValidationInfo) -> Program:
    words = value if isinstance(value, list | tuple) else []
    is_text = all(isinstance(word, str) and "\0" not in word for word in words)
    if not words or not words[0] or not is_text:
        raise ValueError("must be a program and its arguments as a list, such as [./run, --flag]")
    return Program(tuple(words), str((info.context or {}).get("folder", ".")))


def _system(text: str) -> str:
    if text in REFUSED:
        raise ValueError(f"is not supported. {REFUSED[text]}")
    if proper := proper_name(text):
        raise ValueError(f"must be written {proper}, as the node's /etc/os-release has it")
    if not find(text) or not re.fullmatch(r"[a-z]+-\d+(\.\d+)?", text):
        raise ValueError(
            f"must be one of {', '.join(DISTRIBUTIONS)}, or a minor release such as rhel-9.6"
        )
    return text


def _auto_or_bool(value: Any) -> str | bool:
    if str(value).lower() == "auto":
        return "auto"
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValueError:
        raise ValueError("must be auto, true or false") from None


def _count_or_percentage(value: Any) -> int | str:
    text = str(value)
    if re.fullmatch(r"[1-9][0-9]{0,8}", text):
        return int(text)
    if re.fullmatch(r"([1-9][0-9]?|100)%", text):
        return text
    raise ValueError('must be a count of 1 or more, or a percentage such as "10%"')


# In JSON, a public file is shown as its path or URL, and not as its content.
AS_LOCATION = PlainSerializer(lambda file: file.location, return_type=str)

# Goes beside a list of choices, so that they may be typed in any case.
Lowered = tidied(str.lower)
Host = Annotated[
    str,
    matching(
        rf"{_HOST}|[0-9A-Fa-f:]*:[0-9A-Fa-f:]*:[0-9A-Fa-f.]*",
        "a host name or an IP address; the user and port go under ssh",
    ),
]
User = Annotated[str, matching(_USER, "a user name")]
SystemName = Annotated[str, AfterValidator(_system)]
MinorRelease = Annotated[str, matching(r"\d{1,2}\.\d{1,2}", 'a minor release such as "9.6"')]
AutoOrBool = Annotated[
    Literal["auto"] | bool,
    PlainValidator(_auto_or_bool, json_schema_input_type=Literal["auto"] | bool),
]
Bastion = Annotated[str, matching(rf"({_USER}@)?{_HOST}(:\d{{1,5}})?", "[user@]host[:port]")]
Domain = Annotated[str, matching(r"[\w.:-]+", "a host name, a domain suffix or an address")]
GpuModel = Annotated[str, matching(r"\w[\w .+-]*", "a model name such as H100")]
OneLine = Annotated[str, matching(r"[^\x00-\x1f\x7f]+", "one line of text")]
Variable = Annotated[str, matching(r"[A-Za-z_]\w*", "the name of an environment variable")]
ShortVersion = Annotated[str, matching(r"\d{1,3}(\.\d{1,3})?", 'a version such as "13.0"')]
Duration = Annotated[
    str,
    matching(DURATION, "a duration such as 90s, 30m, 1h or 2d12h"),
]
DriverVersion = Annotated[
    str,
    tidied(lambda text: re.sub("^[Rr]", "", text)),
    matching(
        r"[1-9]\d\d(\.\d{1,4}){0,2}",
        'a branch ("580") or a full version ("580.178.04"), never "latest"',
    ),
]
ToolkitVersion = Annotated[
    str,
    tidied(lambda text: re.sub(r"^v|-1$", "", text)),
    matching(r"\d{1,3}\.\d{1,3}\.\d{1,3}", 'a full version such as "1.20.1"'),
]
LocalPath = Annotated[str, AfterValidator(local_path)]
RepositoryUrl = Annotated[str, AfterValidator(url("https", "http", "file"))]
HttpsUrl = Annotated[str, AfterValidator(url("https"))]
NodePath = Annotated[str, matching(r"(/\w[\w.-]*)+", "an absolute path on the node")]
ProxyUrl = Annotated[str, AfterValidator(url("http", "https"))]
SigningKey = Annotated[PublicFile, PlainValidator(_key, json_schema_input_type=str), AS_LOCATION]
Certificates = Annotated[
    PublicFile, PlainValidator(_certificates, json_schema_input_type=str), AS_LOCATION
]
CountOrPercentage = Annotated[
    int | str, PlainValidator(_count_or_percentage, json_schema_input_type=int | str)
]
Command = Annotated[
    Program,
    PlainValidator(_program, json_schema_input_type=list[str]),
    PlainSerializer(lambda program: list(program.argv), return_type=list[str]),
]


def _reason(value: Any) -> Any:
    """A YAML boolean says only whether there is a reason."""
    answer = with_helm_types(value) if isinstance(value, Unquoted) else value
    if answer is False:
        return None
    if answer is True:
        return "no reason is given"
    if isinstance(value, str) and not value.strip():
        raise ValueError("must say why, or be false")
    return value


Reason = Annotated[str | None, BeforeValidator(_reason, json_schema_input_type=str | bool | None)]
