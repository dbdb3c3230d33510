"""Run code in a process whose sockets are watched, as a hospital's firewall would."""

import os
import subprocess
import sys

_WATCH = """
import os, sys
# OpenVINO is silent when CI is set, which would hide its telemetry. A proxy would hide the host.
for name in list(os.environ):
    if name.lower() in ("ci", "openvino_telemetry_optout", "http_proxy", "https_proxy"):
        del os.environ[name]
contacts = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[:2]
    else:
        return
    if address[:2] not in {allowed}:
        contacts.append(address)
        raise OSError("refused")
sys.addaudithook(watch)
try:
    exec({code!r})
finally:
    if contacts:  # An exception would not do: a task's exit handler ends it with its own code.
        print("Contacted:", contacts, file=sys.stderr, flush=True)
        os._exit(1)
"""


def watched(code, archive_port=None):
    """A command line for code that may contact the archive alone."""
    allowed = [(host, archive_port) for host in ("127.0.0.1", "::1", "localhost") if archive_port]
    return sys.executable, "-c", _WATCH.format(code=code, allowed=allowed)


def run_watched(code, folder, archive_port=None, prefix=()):
    """`folder` is its home too. The code may call `main`."""
    return subprocess.run(
        [*prefix, *watched(f"from nephroloop.cli.main import main\n{code}", archive_port)],
        cwd=folder, env=os.environ | {"HOME": str(folder)},
        capture_output=True, text=True, timeout=900,
    )  # fmt: skip


def command(*arguments, exit_code=0):
    """The line of code that runs a command."""
    return f"assert main({list(map(str, arguments))}) == {exit_code}, {str(arguments[0])!r}\n"
