"""The commands as a hospital would run them: offline, and in a container's limits."""

import shutil
import subprocess

from nephroloop import load_model
from tests.helpers import require
from tests.watched import command, run_watched

ON_A_FULL_DISK = """
import contextlib, pathlib
def files():
    return {{p: p.read_bytes() for p in pathlib.Path("disk").rglob("*.*") if p.is_file()}}
{succeeding}
with contextlib.suppress(OSError), open("disk/filling", "wb", 0) as filling:
    while True:
        filling.write(bytes(4096))
before = files()
{failing}
assert files() == before
pathlib.Path("disk/filling").unlink()
{succeeding}
"""


def with_small_disk(place, megabytes):
    """What goes before a command, for it to find so little room there."""
    mount = f'mount -t tmpfs -o size={megabytes}m tmpfs {place} && exec "$@"'
    prefix = "unshare", "--mount", "--map-root-user", "sh", "-c", mount, "sh"
    can_mount = shutil.which("unshare") and not subprocess.call([*prefix, "true"])
    require(can_mount, "unshare cannot make a mount namespace here")
    return prefix


def test_the_watch_sees_a_contact_whose_failure_is_hidden(tmp_path):
    code = "import socket\ntry: socket.socket().connect(('127.0.0.1', 0))\nexcept OSError: pass"
    task = "\nsys.argv[1:] = ['--list_cli']\nimport nephroloop.tasks.__main__"
    result = run_watched(code + task, tmp_path)
    assert (result.returncode, result.stderr) == (1, "Contacted: [('127.0.0.1', 0)]\n")


def test_segmenting_on_the_cpu_imports_no_torch_and_contacts_nobody(biopsy_path, tmp_path):
    code = command("segment", biopsy_path, "--out", "out", "--device", "cpu")
    result = run_watched(code + "assert 'torch' not in sys.modules", tmp_path)
    assert result.returncode == 0, result.stderr
    written = [*tmp_path.iterdir(), *tmp_path.glob(".cache/*")]
    assert {path.name for path in written} - {".cache", "nephroloop"} == {"out"}


def test_training_runs_in_64_mb_of_shared_memory_and_contacts_nobody(biopsy_path, tmp_path):
    code = command("train", biopsy_path.parent, "--out", "model", "--minutes", "0.1")
    result = run_watched(code, tmp_path, prefix=with_small_disk("/dev/shm", 64))
    assert result.returncode == 0, result.stderr
    assert load_model(tmp_path / "model").layer("Glomeruli")


def test_a_full_disk_is_named_and_leaves_every_file_as_it_was(biopsy_path, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    labels = "disk/biopsy.tif/annotations.json"
    commands = [
        ("segment", biopsy_path, "--out", disk),
        ("report", biopsy_path, labels, "--reviewed", "all", "--out", disk),
        ("measure", biopsy_path, labels, "--out", disk),
        ("convert", labels, disk / "labels.xml"),
    ]
    succeeding, failing = ("".join(command(*c, exit_code=n) for c in commands) for n in (0, 1))
    code = ON_A_FULL_DISK.format(succeeding=succeeding, failing=failing)
    result = run_watched(code, tmp_path, prefix=with_small_disk(disk, 8))
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("the disk is full. Make room") == len(commands)
