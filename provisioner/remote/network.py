"""The inventory's proxy and certificate authority, applied to our own downloads only."""

import base64
import re
import urllib.parse
from typing import Any, Dict, Optional

from provisioner.remote.redact import HIDDEN, urls
from provisioner.remote.shell import Failure


class Network:
    def __init__(self, settings: Dict[str, Any]) -> None:
        self.ca: str = settings.get("ca") or ""
        self._password: str = settings.get("password") or ""
        self._no_proxy = ",".join(settings.get("no_proxy") or [])
        self.proxy: str = settings.get("proxy") or ""
        if settings.get("username"):
            login = f"{_quote(settings['username'])}:{_quote(self._password)}"
            self.proxy = self.proxy.replace("://", f"://{login}@", 1)

    def environment(self) -> Dict[str, str]:
        if not self.proxy:
            return {}
        return {"http_proxy": self.proxy, "https_proxy": self.proxy, "no_proxy": self._no_proxy}

    def scrub(self, text: str) -> str:
        for form in filter(None, (self._password, _quote(self._password))):
            text = text.replace(form, HIDDEN)
        return urls(text)

    def fetch(self, url: str) -> bytes:
        # Imported late: these would be a good part of the probe's time, and it fetches nothing.
        import ssl
        import urllib.request

        context = ssl.create_default_context()
        if self.ca:
            context.load_verify_locations(cadata=self.ca)
        host = urllib.parse.urlsplit(url).hostname or ""
        direct = any(host.endswith(name) for name in self._no_proxy.split(",") if name)
        proxies: Optional[Dict[str, str]] = None
        if self.proxy:
            proxies = {} if direct else {"http": self.proxy, "https": self.proxy}
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=context)
        )
        try:
            with opener.open(url, timeout=30) as response:
                data: bytes = response.read(1 << 20)
        except (OSError, ValueError) as error:
            raise Failure(self.scrub(f"cannot download {url}: {error}")) from None
        return data

    def key(self, source: Dict[str, Any]) -> Optional[bytes]:
        """The signing key of a repository as its file has it, if it brings one."""
        key: Optional[bytes] = base64.b64decode(source["key_data"])
        if source["key_url"]:
            key = dearmor(self.fetch(source["key_url"]))
            if key is None:
                raise Failure(f"{source['key_url']} is not an OpenPGP public key")
        return stored(key, source["key_path"]) if key else None


def stored(key: bytes, path: str) -> bytes:
    """A key as its file must have it: apt takes the binary form, and rpm only ASCII armour."""
    if path.endswith(".gpg"):
        return key
    body = re.sub(b"(.{1,64})", rb"\1\n", base64.b64encode(key))
    body += b"=" + base64.b64encode(_crc24(key).to_bytes(3, "big"))
    return (
        b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n%b\n-----END PGP PUBLIC KEY BLOCK-----\n" % body
    )


def _crc24(data: bytes) -> int:
    """The checksum of OpenPGP's ASCII armour."""
    checksum = 0xB704CE
    for byte in data:
        checksum ^= byte << 16
        for _ in range(8):
            checksum <<= 1
            if checksum & 0x1000000:
                checksum ^= 0x1864CFB
    return checksum


def _quote(text: str) -> str:
    return urllib.parse.quote(text, safe="")


def dearmor(data: bytes) -> Optional[bytes]:
    """An OpenPGP public key in binary form, or None if `data` is not one."""
    blocks = re.findall(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END", data, re.DOTALL)
    if blocks:
        bodies = [re.sub(rb"(?m)^\s*(=.*|.*:.*)$", b"", block) for block in blocks]
        try:
            data = b"".join(base64.b64decode(body) for body in bodies)
        except ValueError:
            return None
    # The tag of a public-key packet, in the old formats and the new one.
    return data if data[:1] in (b"\x98", b"\x99", b"\x9a", b"\xc6") else None
