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
def second_server(stack, knows_its_prefix=False):
    """Yields its address. The first has Girder's default api_root, which is a relative one."""
    girder, port = stack.process("girder"), free_port()
    command = [str(port) if word == str(stack.port) else word for word in girder.cmdline()]
    roots = f'api_root = "{stack.prefix}/api/v1"\nstatic_public_path = "{stack.prefix}/static"\n'
    paths = "[server]\n" + roots * knows_its_prefix
    config = stack.state / "second-girder.cfg"
    config.write_text((stack.state / "girder.cfg").read_text().replace("[server]\n", paths))
    environment = girder.environ() | {"GIRDER_CONFIG": str(config)}
    with (stack.state / "second-girder.log").open("wb") as log:
        server = subprocess.Popen(command, env=environment, cwd=stack.state, stdout=log, stderr=log)
    try:
        while not is_listening(port):
            assert server.poll() is None, f"See {log.name}"
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}{stack.prefix}"
    finally:
        server.kill()
        server.wait()
