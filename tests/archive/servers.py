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
def second_server(stack, prefix=""):
    """Yields its address. With a prefix, it expects a proxy that serves it under that path."""
    girder, port = stack.process("girder"), free_port()
    command = [str(port) if word == str(stack.port) else word for word in girder.cmdline()]
    paths = f'[server]\napi_root = "{prefix}/api/v1"\nstatic_public_path = "{prefix}/static"\n'
    config = stack.state / "second-girder.cfg"
    config.write_text((stack.state / "girder.cfg").read_text().replace("[server]\n", paths))
    environment = girder.environ() | {"GIRDER_CONFIG": str(config)}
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
