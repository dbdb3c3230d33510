"""The pages of docs/papers and the example notebook, run as written on one small study."""

import json
import re
from xml.etree import ElementTree

import matplotlib
import nbformat
import pytest
import timm
from nbclient import NotebookClient

from nephroloop.cli.main import main
from nephroloop.study.classifiers import network_method
from tests.docs import PAPERS, ROOT, examples, lines_of

NOTEBOOK = ROOT / "examples/biopsy-to-statistics.ipynb"


def hurried(words):
    """A few steps of training, in two folds."""
    folds = ["--folds", "2"] * ("--folds" in words)
    trains = words[0] == "train" or folds or "--method" in words
    return words + folds + ["--minutes", "0.01"] * bool(trains)


def run_page(page):
    for language, code in examples([page]):
        if language == "python":
            exec(code, {})
        for program, *words in lines_of(code) if language == "sh" else ():
            assert (program, main(hurried(words))) == ("nephroloop", 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("papers"))
        matplotlib.use("agg")
        # A small network, and no download.
        patch.setitem(network_method.ENCODERS, "network", ("resnet10t", 64))
        create = timm.create_model
        patch.setattr(timm, "create_model", lambda name, pretrained=False, **k: create(name, **k))
        run_page(ROOT / "docs/papers/README.md")
        yield folder


@pytest.mark.parametrize("page", [p for p in PAPERS if p.stem != "README"], ids=lambda p: p.stem)
def test_a_papers_page_writes_every_file_that_it_names(page, folder):
    run_page(page)
    author = page.stem.partition("-")[0]
    named = re.findall(rf"`({author}/\S+)`", page.read_text())
    assert len(named) > 8
    assert [name for name in named if not list(folder.glob(name))] == []
    for figure in folder.glob(f"{author}/**/*-figures/*.svg"):
        assert ElementTree.parse(figure).findall(".//{*}text")
        assert figure.with_suffix(".csv").exists()
    for figures in folder.glob(f"{author}/**/*-figures"):
        result = figures.with_name(figures.name.replace("-figures", ".html")).read_text()
        assert "nephroloop 0." in result.partition("<h2>Methods</h2>")[2].partition("<footer>")[0]


def test_the_notebook_is_stored_without_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(NOTEBOOK.read_bytes())["cells"])


def test_the_notebook_runs_and_shows_pictures_tables_and_pages(folder):
    notebook = nbformat.read(NOTEBOOK, 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    shown = [own.get("data", {}) for cell in notebook.cells for own in cell.get("outputs", ())]
    assert sum("image/png" in own for own in shown) >= 4
    assert any("<table" in own.get("text/html", "") for own in shown)
    assert any("<iframe" in own.get("text/html", "") for own in shown)
