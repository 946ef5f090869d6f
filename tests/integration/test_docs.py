"""The docs name only tests and files that exist, and every setting."""

import re

import pytest

from support.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_test_names_lead_somewhere(page):
    text = page.read_text()
    suites = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    links = re.findall(r"\]\((?!\w+://)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert [
        name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in suites
    ] == []
    files = {file.name for file in (ROOT / "tests").rglob("test_*.py")}
    assert [name for name in re.findall(r"\b(test_\w+\.py)", text) if name not in files] == []


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_to_sections_lead_to_a_heading():
    assert [
        f"{page.name}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text())
        if anchor not in anchors_in(page.parent / path if path else page)
    ] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []


def test_every_setting_is_documented():
    table = (ROOT / "redisstream/model/settings_table.cc").read_text()
    keys = re.findall(
        r'(?:Text|Flag|Count|Bytes|Duration)\("(\w+)"|\{"(\w+)", (?:Parse|Refuse)', table
    )
    page = (ROOT / "docs/settings.md").read_text()
    assert len(keys) > 50
    assert [key for key in map("".join, keys) if f"`{key}`" not in page] == []
