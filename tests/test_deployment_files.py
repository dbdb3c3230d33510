"""The compose file and the image's pins, neither of which needs a Docker engine to check."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from stack import INSTALL
from tests.docs import ROOT
from tests.helpers import require

SETTINGS = {"DSA_USER": "1000:1000", "DSA_ADMIN_PASSWORD": "a #long: password"}


def compose_config(**settings):
    tool = shutil.which("docker-compose", path=INSTALL / "compose/bin")
    require(tool, "the Compose tool is not installed: it needs micromamba")
    command = tool, "-f", ROOT / "docker/compose.yaml", "config", "--format", "json"
    environment = {"PATH": os.environ["PATH"], "HOME": str(INSTALL)} | settings
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_compose_accepts_the_file_and_provisions_the_image_that_it_builds():
    result = compose_config(**SETTINGS, VARIANT="cpu")
    assert (result.returncode, result.stderr) == (0, "")
    project = json.loads(result.stdout)
    plugin, girder = (project["services"][name] for name in ("plugin", "girder"))
    provision = yaml.safe_load(project["configs"]["provision.yaml"]["content"])
    assert plugin["build"]["args"] == {"VARIANT": "cpu"}
    assert provision["slicer-cli-image"] == [plugin["image"]]
    assert provision["admin"]["password"] == SETTINGS["DSA_ADMIN_PASSWORD"]
    assert [port["host_ip"] for port in girder["ports"]] == ["127.0.0.1"]


@pytest.mark.parametrize("missing", SETTINGS)
def test_compose_names_a_setting_that_is_missing(missing):
    result = compose_config(**{name: SETTINGS[name] for name in SETTINGS.keys() - {missing}})
    assert (result.returncode, f"Set {missing}" in result.stderr) == (1, True)


def test_every_dependency_has_a_pin_that_it_allows():
    lines = (ROOT / "docker/constraints.txt").read_text().split()
    pins = {canonicalize_name(name): pin for name, pin in (line.split("==") for line in lines)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin and pin in wanted.specifier, f"{wanted}: run make pins"
