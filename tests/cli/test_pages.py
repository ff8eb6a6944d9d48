"""The manual's pages: their links lead somewhere, and they quote their example files truly."""

import re

import pytest

from manual import DOCS, EXAMPLES

README = DOCS.parent / "README.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """Each relative link's file and anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(DOCS.parent)}: {target.name}#{anchor}".rstrip("#")
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


@pytest.mark.parametrize("platform", ["servers", "slurm", "kubernetes", "sagemaker"])
def test_a_guide_links_to_its_examples_and_shows_them_whole(platform):
    page = DOCS / f"{platform}.md"
    examples = set((EXAMPLES / platform).iterdir())
    assert examples and examples <= {target for target, _ in links(page)}
    # The second manifest is mostly the first again, so the guide shows only what differs.
    shown = [example for example in examples if example.name != "recovery.yaml"]
    assert [each.name for each in shown if each.read_text() not in page.read_text()] == []
