"""A connection to Girder, whose failures are ours and never show the token."""

import io
import mimetypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import girder_client
import requests
from requests.adapters import HTTPAdapter, Retry

from nephroloop.errors import ArchiveError, InputError

Document = dict[str, Any]
_TIMEOUT_SECONDS = 5, 300  # To connect, and to be answered.
# A proxy answers 502 to 504 while the server restarts. A POST is repeated only if it never left.
_RETRY = Retry(4, backoff_factor=0.3, status_forcelist=(502, 503, 504), raise_on_status=False)
_WRITE_ACCESS = 1


class Archive(girder_client.GirderClient):
    def __init__(self, api_url: str, token: str | None = None) -> None:
        super().__init__(apiUrl=api_url.rstrip("/"))
        self.setToken(token)
        self._session = requests.Session()
        self._retry(_RETRY)

    def wait_out_restarts(self) -> None:
        """From now on, try an absent server again for about five minutes."""
        self._retry(_RETRY.new(total=16, backoff_max=30))

    def _retry(self, policy: Retry) -> None:
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=policy, pool_maxsize=32))

    def sendRestRequest(self, method: str, path: str, *args: Any, **kwargs: Any) -> Any:
        with self._explained(method, path):
            return super().sendRestRequest(method, path, *args, timeout=_TIMEOUT_SECONDS, **kwargs)

    def get_bytes(self, path: str, **parameters: Any) -> bytes:
        return self.sendRestRequest("GET", path, parameters, jsonResp=False).content

    def file_bytes(self, file: Document) -> bytes:
        return self.get_bytes(f"file/{file['_id']}/download")

    def put_file(self, item: Document, name: str, content: bytes) -> Document:
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return self.uploadFile(item["_id"], io.BytesIO(content), name, len(content), mimeType=kind)

    def attach(self, item: Document, name: str, content: bytes) -> Document:
        """Put a file in an item. An older one of that name goes only once it has arrived."""
        slide_file = item.get("largeImage", {}).get("fileId")
        old = [
            f for f in self.listFile(item["_id"]) if f["name"] == name and f["_id"] != slide_file
        ]
        new = self.put_file(item, name, content)
        for file in old:
            self.delete(f"file/{file['_id']}")
        return new

    def replace_file(self, folder_id: str, name: str, content: bytes) -> Document:
        """Make this the one file of the item `name`."""
        return self.attach(self.createItem(folder_id, name, reuseExisting=True), name, content)

    def page_address(self, file: Document) -> str:
        """Where a browser shows an HTML file."""
        return f"{self.urlBase}file/{file['_id']}/download?contentDisposition=inline"

    def viewer_link(self, item: Document, bounds: Sequence[float]) -> str:
        """Relative to `page_address`, since a worker may know the server by another name."""
        view = ",".join(str(round(edge)) for edge in bounds)
        return f"../../../../{self._viewer_path}#?image={item['_id']}&bounds={view},0"

    @cached_property
    def _viewer_path(self) -> str:
        return self.get("histomicsui/settings")["histomicsui.webroot_path"]

    def login_of(self, user_id: str) -> str:
        """A job's token may not read a private profile."""
        try:
            return self.getUser(user_id)["login"]
        except ArchiveError as error:
            if error.status not in (400, 401, 403):
                raise
            return f"user {user_id[-6:]}"

    def writable_folder(self, folder_id: str) -> Document:
        folder = self.getFolder(folder_id)
        if folder["_accessLevel"] < _WRITE_ACCESS:
            raise InputError(
                f"The folder {folder['name']}",
                "is one that you may only read. Ask its owner for edit access.",
            )
        return folder

    @contextmanager
    def _explained(self, method: str, path: str) -> Iterator[None]:
        archive = f"The archive at {self.urlBase}"
        try:
            yield
        except girder_client.HttpError as error:
            reply = error.responseText[:300]
            raise ArchiveError(
                archive, f"answered {error.status} to {method} {path}: {reply}", error.status
            ) from None
        except requests.RequestException as error:
            raise ArchiveError(
                archive,
                f"did not answer ({type(error).__name__}). Check that it is running at that "
                "address. A job takes the address from the archive's worker.api_url setting.",
            ) from None
