"""The manual against the code. Its examples run in archive/test_doc_examples.py and test_papers.py.

Links are checked here as a repository browser follows them. `make docs` checks the site's.
"""

import ast
import doctest
import inspect
import re
from dataclasses import fields

import pytest

import nephroloop
from docs.tools import reference
from nephroloop.models.card import LayerCard, Thresholds
from nephroloop.scoring.scores import Scores
from tests.docs import PAGES, PAPERS, ROOT, examples


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, *PAPERS, ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_example_is_in_a_language_that_is_run():
    assert {language for language, _ in examples(PAGES + PAPERS)} == {"sh", "python"}


@pytest.mark.parametrize("path", reference.PAGES, ids=lambda path: path.name)
def test_a_generated_page_is_that_of_the_code(path):
    assert path.read_text() == reference.PAGES[path](), "Run make specs."


@pytest.mark.parametrize(
    ("cls", "page"),
    [(Scores, "scores.md"), (LayerCard, "stored-formats.md"), (Thresholds, "stored-formats.md")],
)
def test_the_reference_defines_every_key(cls, page):
    code = " ".join(re.findall(r"`([\w.]+)`", (ROOT / "docs/reference" / page).read_text()))
    assert {field.name for field in fields(cls)} - set(re.findall(r"\w+", code)) == set()


@pytest.mark.parametrize("name", sorted(set(nephroloop.__all__) - {"InputError"}))
def test_a_docstrings_example_fits_its_signature(name):
    function = getattr(nephroloop, name)
    code = "".join(own.source for own in doctest.DocTestParser().get_examples(function.__doc__))
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    (call,) = (own for own in calls if ast.unparse(own.func) == f"nephroloop.{name}")
    inspect.signature(function).bind(*call.args, **{own.arg: None for own in call.keywords})
