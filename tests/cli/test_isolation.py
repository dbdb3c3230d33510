"""The commands as a hospital would run them: offline, and in a container's limits."""

import os
import shutil
import subprocess
import sys

from nephroloop import load_model
from tests.helpers import require, run_python

WATCHED = """
import sys
events = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        events.append((event, arguments))
        raise OSError("refused")
sys.addaudithook(refuse)
from nephroloop.cli.main import main
assert main(sys.argv[1:]) == 0
assert not events, events
print("torch" in sys.modules)
"""
SMALL_SHARED_MEMORY = [
    *("unshare", "--mount", "--map-root-user", "sh", "-c"),
    'mount -t tmpfs -o size=64m tmpfs /dev/shm && exec "$@"',
    "sh",
]


def environment(home):
    """OpenVINO is silent when CI is set, which would hide its telemetry."""
    unset = ("CI", "OPENVINO_TELEMETRY_OPTOUT")
    return {k: v for k, v in os.environ.items() if k not in unset} | {"HOME": str(home)}


def test_segmenting_on_the_cpu_imports_no_torch_and_contacts_nobody(biopsy_path, tmp_path):
    arguments = "segment", biopsy_path, "--out", tmp_path / "out", "--device", "cpu"
    result = run_python("-c", WATCHED, *arguments, env=environment(tmp_path))
    assert result.stdout.endswith("False\n"), result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_training_runs_in_64_mb_of_shared_memory_and_contacts_nobody(biopsy_path, tmp_path):
    can_mount = shutil.which("unshare") and not subprocess.call([*SMALL_SHARED_MEMORY, "true"])
    require(can_mount, "unshare cannot make a mount namespace here")
    arguments = "train", biopsy_path.parent, "--out", tmp_path / "model", "--minutes", "0.1"
    command = [*SMALL_SHARED_MEMORY, sys.executable, "-c", WATCHED, *arguments]
    subprocess.run(command, env=environment(tmp_path), check=True, timeout=300)
    assert load_model(tmp_path / "model").layer("Glomeruli")
