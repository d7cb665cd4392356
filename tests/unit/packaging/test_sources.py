"""Other people's repository files are read, whatever is in them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provisioner.packaging.node import dnf
from provisioner.packaging.sources import source_entries

URL = "https://corp/gpu"


def repositories(text):
    return [(entry.suite, entry.uri, entry.enabled) for entry in source_entries("/a.repo", text)]


@pytest.mark.parametrize(
    "text",
    [
        f"[a]\nbaseurl = {URL}/\n",
        f"\ufeff[a]\r\nbaseurl={URL}\r\n",
        f"[a]\nbaseurl=https://old\nbaseurl={URL}\n",
        f"[a]\nenabled=0\n[a]\nenabled=1\nbaseurl={URL}\n",
        f"[a]\nname=100% of %(gpus)s\nbaseurl={URL}\n",
        f"[a]\nbaseurl=\n  {URL}\n  https://second\n",
        f"[a] # ours\n;enabled=0\n#enabled=0\nENABLED=0\nmetalink={URL}\n",
        f"stray=1\n<html>\n[a]\nno equals sign\n=\nbaseurl={URL}\n[broken\n",
    ],
)
def test_a_repo_file_is_read_on_the_node_and_on_the_controller(text, monkeypatch):
    monkeypatch.setattr(dnf, "read", lambda _: text)
    assert repositories(text) == [("a", URL, True)]
    assert repositories(dnf._public_text("/a.repo")) == [("a", URL, True)]


def test_no_section_gives_its_options_to_another():
    text = "[DEFAULT]\nenabled=0\n  [a]\nname=a\n"
    assert repositories(text) == [("DEFAULT", "", False), ("a", "", True)]


def test_a_password_stays_on_the_node(monkeypatch):
    text = f"[a]\npassword=first\nbaseurl={URL}\n  proxy_password=second\n"
    monkeypatch.setattr(dnf, "read", lambda _: text)
    assert dnf._public_text("/a.repo") == f"[a]\nbaseurl={URL}"


def test_deb822_stanzas():
    text = (
        f"types: deb deb-src\r\nURIs: {URL}/\r\nSuites: a\r\n b\r\nComponents: main\r\n"
        "Signed-By: /key.gpg\r\n \r\n"
        "Types: deb\nURIs: https://off\nSuites: a\nEnabled: no\n\n\n"
        "not a stanza\n\n"
        "Types: deb-src\nURIs: https://sources\nSuites: a\n\n"
        "Types: deb\nURIs: https://last\nSuites: /\nSigned-By:\n"
        " -----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n abc\n -----END PGP PUBLIC KEY BLOCK-----\n"
    )
    entries = source_entries("/a.sources", text)
    assert [(entry.uri, entry.suite) for entry in entries] == [
        (URL, "a"),
        (URL, "b"),
        ("https://last", "/"),
    ]
    assert (entries[0].components, entries[0].signed_by) == (("main",), "/key.gpg")


PIECES = [
    "[a]",
    "[",
    "]",
    "=",
    "baseurl",
    "Types: deb",
    ":",
    "\n",
    "\r",
    " ",
    "#",
    "%",
    "\x0c",
    "x",
]


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from([".repo", ".sources", ".list"]))
def test_a_damaged_file_does_not_hide_the_entry_that_follows_it(pieces, suffix):
    entry = {
        ".repo": f"[last]\nbaseurl={URL}\n",
        ".sources": f"Types: deb\nURIs: {URL}\nSuites: last\n",
        ".list": f"deb {URL} last\n",
    }[suffix]
    found = source_entries(f"/a{suffix}", "".join(pieces) + "\n\n" + entry)
    assert (found[-1].uri, found[-1].suite) == (URL, "last")


@pytest.mark.parametrize(("word", "enabled"), [("on", True), ("Yes", True), ("off", False)])
def test_a_repository_is_enabled_by_each_word_that_dnf_takes(word, enabled):
    [entry] = source_entries("/a.repo", f"[a]\nbaseurl=file:///a\nenabled={word}\n")
    assert entry.enabled is enabled
