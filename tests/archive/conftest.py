"""A real archive of the tests' own, on free ports, from the install that `make test` makes."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from demo import demo_folder, load_slide
from stack import INSTALL, Stack, free_port
from tests.archive.jobs import Jobs
from tests.archive.lab import Lab
from tests.archive.viewer import Viewer
from tests.helpers import STORED, require
from tests.watched import watched


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    require((INSTALL / "installed").exists(), "the archive is not installed: it needs micromamba")
    # A job that contacts anything but the archive fails.
    task = watched("import nephroloop.tasks.__main__", port := free_port())
    stack = Stack(tmp_path_factory.mktemp("archive"), port, task_command=task)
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
def viewer(stack, tmp_path):
    require(shutil.which("chromium"), "chromium is not on the PATH")
    with sync_playwright() as playwright:
        viewer = Viewer(playwright, stack)
        yield viewer
        viewer.page.screenshot(path=tmp_path / "last.png")
