"""`girder serve`, with no Docker, as if behind a proxy. It runs in the archive's Python."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import cherrypy
from cherrypy._cptree import Tree
from girder.cli.serve import main

import docker_stand_in

PREFIX, WORKERS_HOST = os.environ["ARCHIVE_PREFIX"], os.environ["ARCHIVE_WORKERS_HOST"]


class BehindAProxy(Tree):
    """Workers reach Girder directly. All others reach it under the prefix, which it never sees."""

    def __call__(self, request: dict[str, Any], respond: Callable) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        # The web client's build holds the address of its own files, so a proxy forwards that too.
        if not (request.get("HTTP_HOST") == WORKERS_HOST or path.startswith("/static/")):
            if not path.startswith(f"{PREFIX}/"):
                respond("404 Not Found", [("Content-Length", "0")])
                return []
            request["PATH_INFO"] = path.removeprefix(PREFIX)
        return super().__call__(request, respond)


if __name__ == "__main__":
    docker_stand_in.install()
    cherrypy.tree = BehindAProxy()
    main()
