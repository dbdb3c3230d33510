import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.helpers import run_python

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_small_and_segments_with_nothing_of_the_checkout(biopsy_path, tmp_path):
    shutil.copytree(ROOT / "plugin/nephroloop", tmp_path / "source/plugin/nephroloop")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./source"]
    subprocess.run(pip, cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 90e6
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    assert str(site) in run_python("-c", "import nephroloop; print(nephroloop)", cwd=site).stdout
    result = run_python("-m", "nephroloop", "segment", biopsy_path, "--out", "out", cwd=site)
    assert result.returncode == 0, result.stderr
    assert json.loads((site / "out/biopsy.tif/scores.json").read_text())["glomeruli"] > 0


def test_the_server_plugins_wheel_has_all_its_files_and_needs_only_the_viewer(tmp_path):
    source = shutil.copytree(ROOT / "plugin/girder_nephroloop", tmp_path / "source")
    expected = {
        f"girder_nephroloop/{path.relative_to(source).as_posix()}"
        for path in source.rglob("*")
        if path.suffix in (".py", ".js", ".css")
    }
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./source"]
    subprocess.run(pip, cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as content:
        assert {name for name in content.namelist() if ".dist-info" not in name} == expected
    (installed,) = importlib.metadata.distributions(path=[str(wheel)])
    needed = [re.split("[<>]", requirement)[0] for requirement in installed.requires]
    assert needed == ["histomicsui", "orjson"]  # HistomicsUI needs the second too.
    assert installed.entry_points["nephroloop"].group == "girder.plugin"
