"""A real archive of the tests' own, on free ports, from the install that `make test` makes."""

import pytest
from playwright.sync_api import sync_playwright

from demo import demo_folder, load_slide
from nephroloop.archive.store import ArchiveStore
from nephroloop.workflows.report import rescore
from stack import INSTALL, Stack, free_port
from tests.archive.grid import Grid
from tests.archive.jobs import Jobs
from tests.archive.lab import Lab
from tests.archive.viewer import CHROMIUM, Viewer, launch
from tests.helpers import STORED, require
from tests.proposed import proposed
from tests.watched import watched


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """As a lab's often is: under a path, and known to its workers by a name that no browser has."""
    require((INSTALL / "installed").exists(), "the archive is not installed: it needs micromamba")
    # A job that contacts anything but the archive fails.
    task = watched("import nephroloop.tasks.__main__", port := free_port())
    stack = Stack(tmp_path_factory.mktemp("archive"), port, task_command=task, prefix="/dsa")
    stack.start()
    yield stack
    stack.stop()


@pytest.fixture(scope="session")
def archive(stack):
    return stack.log_in()


@pytest.fixture
def folder(archive, request):
    return demo_folder(archive, request.node.name)


@pytest.fixture
def item(archive, folder, biopsy_path):
    return load_slide(archive, folder, biopsy_path)


@pytest.fixture(scope="session")
def pristine_lab(archive, tmp_path_factory):
    return Lab.build(archive, tmp_path_factory.mktemp("lab"), STORED / "format-1.nlclassifier")


@pytest.fixture
def lab(pristine_lab):
    return pristine_lab.copy()


@pytest.fixture
def jobs(archive):
    return Jobs(archive)


@pytest.fixture
def grid(archive, item):
    return Grid(archive, item)


@pytest.fixture(scope="module")
def playwright():
    require(CHROMIUM, "chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    return launch(playwright)


@pytest.fixture
def browse(stack, archive, browser, tmp_path, request):
    """Opens a tab as the admin, or with another connection's login. A script's error fails."""
    viewers, failures = [], request.session.testsfailed

    def browse(client=archive, browser=browser, url=stack.url):
        viewers.append(Viewer(browser, url, client.token))
        return viewers[-1]

    yield browse
    for number, viewer in enumerate(viewers):
        if request.session.testsfailed > failures and not viewer.page.is_closed():
            viewer.page.screenshot(path=tmp_path / f"last-{number}.png")
        viewer.context.close()
    assert not [error for viewer in viewers for error in viewer.errors]


@pytest.fixture
def viewer(browse):
    return browse()


@pytest.fixture(scope="session")
def proposed_path(tmp_path_factory):
    return proposed().biopsy.save(tmp_path_factory.mktemp("proposed") / "proposed.tif")


@pytest.fixture
def segmented(archive, folder, proposed_path):
    """An item with the outlines of `tests.proposed`, and their scores."""
    store = ArchiveStore(archive, load_slide(archive, folder, proposed_path))
    store.add_layers(proposed().layers)
    rescore(store)
    return store.item
