"""What the manual and the product's own texts point at exists: pages, headings, files and names."""

import re
from functools import cache

from tests.beds import ROOT
from tests.unit import manual
from tests.unit.manual import PAGES, README


@cache
def anchors(page):
    """As GitHub makes them. It numbers those of a heading that comes again, and we use none."""
    headings = re.findall(r"(?m)^#+ (.*)", manual.prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, target):
    """Nothing here can tell whether a link to the web is alive, so such a link fails too."""
    name, _, anchor = target.partition("#")
    path = (page.parent / name).resolve() if name else page
    return path.exists() and (not anchor or anchor in anchors(path))


def test_every_link_leads_to_a_file_and_its_heading():
    pages = [*PAGES, ROOT / "tests/compatibility/README.md"]
    links = [
        (page, each) for page in pages for each in re.findall(r"\]\((.+?)\)", page.read_text())
    ]
    assert len(links) > 300
    assert [f"{page.name}: {each}" for page, each in links if not leads_somewhere(page, each)] == []
    assert not leads_somewhere(README, "docs/drift.md#no-such-heading")


def test_every_page_that_the_code_names_exists():
    patterns = ("provisioner/**/*.py", "provisioner/**/*.yaml", "plugins/**/*.py")
    patterns += ("roles/**/*.yml", "inventories/*.yaml", "lab/*.py", "benchmarks/*.py")
    text = "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    named = set(re.findall(r"docs/[a-z-]+\.md(?:#[\w-]+)?", text))
    assert len(named) > 20
    assert [each for each in named if not leads_somewhere(README, each)] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", README.read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_path_of_the_repository_exists():
    path = re.compile(r"(provisioner/\w+/|(tests|lab|molecule|inventories|meta|docs)/)[\w./-]*")
    pages = [page for page in PAGES if page != manual.WALKTHROUGH]
    named = {code for page in pages for code in manual.inline_code(page) if path.fullmatch(code)}
    assert len(named) > 20
    assert [each for each in named if not (ROOT / each).exists()] == []


def test_the_readmes_picture_loads_nothing_from_elsewhere():
    picture = (ROOT / "docs/check.svg").read_text()
    assert re.findall(r"\w+://[^\"]+", picture) == ["http://www.w3.org/2000/svg"]
