"""Further processes beside a stack's Girder, on the same database."""

import contextlib
import subprocess
import time

from stack import INSTALL, free_port, is_listening


def run_in_girders_python(stack, script):
    command = [INSTALL / "venv/bin/python", "-P", script]
    environment = stack.process("girder").environ()
    return subprocess.check_output(command, env=environment, text=True, timeout=120)


@contextlib.contextmanager
def second_server(stack):
    """Yields its address."""
    girder, port = stack.process("girder"), free_port()
    command = [str(port) if word == str(stack.port) else word for word in girder.cmdline()]
    environment = girder.environ()
    with (stack.state / "second-girder.log").open("wb") as log:
        server = subprocess.Popen(command, env=environment, cwd=stack.state, stdout=log, stderr=log)
    try:
        while not is_listening(port):
            assert server.poll() is None, f"See {log.name}"
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
