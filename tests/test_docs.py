"""The examples run in archive/test_doc_examples.py and test_papers.py."""

import re

import pytest

from tests.docs import PAGES, PAPERS, examples


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + PAPERS, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_example_is_in_a_language_that_is_run():
    assert {language for language, _ in examples(PAGES + PAPERS)} == {"sh", "python"}
