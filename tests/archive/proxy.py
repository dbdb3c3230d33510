"""A proxy before the archive, which fails on demand."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BAD_GATEWAY, CUT_SHORT, REPLY_DROPPED, UNREACHABLE = "502", "cut short", "dropped", "unreachable"


class Proxy(ThreadingHTTPServer):
    """`fault` is asked about each request, by its method and address."""

    daemon_threads = True

    def __init__(self, stack):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.url = stack.port, f"http://127.0.0.1:{self.server_port}{stack.prefix}"
        self.fault = lambda method, address: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, address):
        """A cancelled task hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault(self.command, self.path)
        if fault == BAD_GATEWAY:
            return self.send_error(502)
        if fault == UNREACHABLE:
            return None
        archive = http.client.HTTPConnection("127.0.0.1", self.server.target)
        archive.request(self.command, self.path, body, dict(self.headers))
        content = (reply := archive.getresponse()).read()
        archive.close()
        if fault != REPLY_DROPPED:
            self.send_response(reply.status)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if fault == CUT_SHORT else content)

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *_):
        pass
