import re

import pytest

from tests.support import ROOT
from tools.doc_tables import DOCS, regenerated

PAGES = sorted(DOCS.glob("*.md"))


@pytest.mark.parametrize(
    "page",
    [each for each in PAGES if "<!-- generated:" in each.read_text()],
    ids=lambda it: it.name,
)
def test_generated_blocks_are_current(page, empty_db):
    assert page.read_text() == regenerated(page, empty_db), "run `make generated`"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda it: it.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [each for each in targets if not (page.parent / each).exists()] == []
