"""Add our ES modules and style sheets to the viewer's page, with no rebuild of the web client."""

import hashlib
from pathlib import Path
from typing import Any

import cherrypy
from girder.utility.server import getApiRoot

_WEB = Path(__file__).with_name("web")
_TYPES = {".js": "text/javascript", ".css": "text/css"}
# Each has a tag of its own, so that saving works even if the panel fails to load.
_ENTRY_POINTS = ("viewer/index.js", "panel/index.js")


def install(page: Any, api_root: Any) -> None:
    """The files are served under the API's root, which any proxy already forwards."""
    api_root.nephroloop_web = _WebFiles()
    render = page._renderHTML
    # The app empties the body. Modules run after the viewer's scripts, and before it starts.
    page._renderHTML = lambda: render().replace("</head>", _tags() + "</head>", 1)


def _files() -> dict[str, Path]:
    paths = sorted(path for path in _WEB.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_WEB).as_posix(): path for path in paths}


def _tags() -> str:
    files = _files()
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files.values())).hexdigest()
    root = f"{getApiRoot()}/nephroloop_web/{digest[:12]}"
    kinds = {".js": "modulepreload", ".css": "stylesheet"}
    links = [f'<link rel="{kinds[p.suffix]}" href="{root}/{name}">' for name, p in files.items()]
    entries = [name for name in _ENTRY_POINTS if name in files]
    return "\n".join(links + [f'<script type="module" src="{root}/{n}"></script>' for n in entries])


class _WebFiles:
    exposed = True

    def GET(self, digest: str, *parts: str) -> bytes:
        """The digest changes with the files, so a browser may keep them for ever."""
        if not (path := _files().get("/".join(parts))):
            raise cherrypy.NotFound
        cherrypy.response.headers["Content-Type"] = f"{_TYPES[path.suffix]}; charset=utf-8"
        cherrypy.response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return path.read_bytes()
