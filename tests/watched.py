"""Run code in a process whose sockets are watched, as a hospital's firewall would."""

import os
import subprocess
import sys

_WATCH = """
import sys
contacts = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[:2]
    else:
        return
    if address != {allowed}:
        contacts.append(address)
        raise OSError("refused")
sys.addaudithook(watch)
from nephroloop.cli.main import main
{code}
assert not contacts, contacts
"""
# OpenVINO is silent when CI is set, which would hide its telemetry. A proxy would hide the host.
_UNSET = ("ci", "openvino_telemetry_optout", "http_proxy", "https_proxy")


def run_watched(code, folder, archive_port=None, prefix=()):
    """`folder` is its home too. The code may call `main`, and contact the archive alone."""
    script = _WATCH.format(code=code, allowed=archive_port and ("127.0.0.1", archive_port))
    variables = {name: value for name, value in os.environ.items() if name.lower() not in _UNSET}
    return subprocess.run(
        [*prefix, sys.executable, "-c", script],
        cwd=folder, env=variables | {"HOME": str(folder)},
        capture_output=True, text=True, timeout=600,
    )  # fmt: skip


def command(*arguments, exit_code=0):
    """The line of code that runs a command."""
    return f"assert main({list(map(str, arguments))}) == {exit_code}, {str(arguments[0])!r}\n"
