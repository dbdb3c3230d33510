"""A connection to Girder, whose failures are ours and never show the token."""

import io
import mimetypes
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from json import JSONDecodeError
from typing import Any, TypeVar
from urllib.parse import urljoin

import girder_client
import orjson
import requests
from requests.adapters import HTTPAdapter, Retry

from nephroloop.errors import ArchiveError, InputError, LostReplyError

Document = dict[str, Any]
Result = TypeVar("Result")
_TIMEOUT_SECONDS = 5, 300  # To connect, and to be answered.
# A proxy answers 502 to 504 while the server restarts. A POST is repeated only if it never left.
_PROXY_ERRORS = 502, 503, 504
_RETRY = Retry(4, backoff_factor=0.3, status_forcelist=_PROXY_ERRORS, raise_on_status=False)
_CUT_SHORT = requests.exceptions.ChunkedEncodingError, JSONDecodeError
_PAUSES_SECONDS = 0.2, 0.5, 1, 2, 5, 15, 30, 60, 90, 90
_WRITE_ACCESS = 1


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """A file's download may be redirected, to S3 or to wherever its uploader chose."""
        super().rebuild_auth(prepared_request, response)
        if self.should_strip_auth(response.request.url, prepared_request.url):
            prepared_request.headers.pop("Girder-Token", None)


def persistently(work: Callable[[], Result]) -> Result:
    """Try again when a reply is lost, for about five minutes. `work` must be safe to repeat."""
    deadline = time.monotonic() + 300
    for seconds in _PAUSES_SECONDS:
        try:
            return work()
        except LostReplyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(seconds)
    return work()


class Archive(girder_client.GirderClient):
    def __init__(self, api_url: str, token: str | None = None) -> None:
        super().__init__(apiUrl=api_url.rstrip("/"))
        self.setToken(token)
        self._session = _Session()
        self._retry(_RETRY)
        self._profiles: dict[str, Document] = {}

    def wait_out_restarts(self) -> None:
        """From now on, try an absent server again for about five minutes."""
        self._retry(_RETRY.new(total=16, backoff_max=30))

    def _retry(self, policy: Retry) -> None:
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=policy, pool_maxsize=32))

    def sendRestRequest(self, method: str, path: str, *args: Any, **kwargs: Any) -> Any:
        """`parse` may name another function to read the reply's JSON."""
        request = partial(super().sendRestRequest, timeout=_TIMEOUT_SECONDS, jsonResp=False)
        is_json, parse = kwargs.pop("jsonResp", True), kwargs.pop("parse", orjson.loads)

        def send() -> Any:
            with self._explained(method, path):
                reply = request(method, path, *args, **kwargs)
                return parse(reply.content) if is_json else reply

        return send() if method == "POST" else persistently(send)

    def get_bytes(self, path: str, **parameters: Any) -> bytes:
        return self.sendRestRequest("GET", path, parameters, jsonResp=False).content

    def file_bytes(self, file: Document, start: int = 0, end: int | None = None) -> bytes:
        """By a Range header, since an S3 assetstore disregards Girder's own parameters."""
        if file.get("linkUrl"):
            raise InputError(file["name"], "is a link to another site. Upload the file itself.")
        end = file["size"] if end is None else min(end, file["size"])
        if end <= start:
            return b""
        path, part = f"file/{file['_id']}/download", {"Range": f"bytes={start}-{end - 1}"}
        content = self.sendRestRequest("GET", path, headers=part, jsonResp=False).content
        if len(content) != end - start:
            raise ArchiveError(file["name"], "did not arrive whole from the archive. Try again.")
        return content

    def chosen_file(self, file_id: str) -> Document:
        """The viewer sends an item's first file by name, which may be a result of ours."""
        file = self.getFile(file_id)
        if not file["name"].endswith((".html", ".json", ".zip")):
            return file
        return min(self.listFile(file["itemId"]), key=lambda own: own["_id"])

    def attach(self, item: Document, name: str, content: bytes) -> Document:
        """Put a file in an item. One of that name keeps its id, and so its address.

        A table gets a new id, since large-image 1.35.6 caches what it plots from one by its id.
        """
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        slide_file = item.get("largeImage", {}).get("fileId")

        def namesakes() -> list[str]:
            files = self.listFile(item["_id"])
            return sorted(f["_id"] for f in files if f["name"] == name and f["_id"] != slide_file)

        def upload() -> Document:
            stream, size = io.BytesIO(content), len(content)
            if not name.endswith((".csv", ".xlsx")) and (earlier := namesakes()):
                return self.uploadFileContents(earlier[-1], stream, size)
            return self.uploadFile(item["_id"], stream, name, size, mimeType=kind)

        file = persistently(upload)
        for twin in (twin for twin in namesakes() if twin < file["_id"]):
            self.remove(f"file/{twin}")
        return file

    def item_named(self, folder_id: str, name: str, description: str = "") -> Document:
        """It is made if it is not there."""
        return persistently(lambda: self.createItem(folder_id, name, description, True))

    def replace_file(self, folder_id: str, name: str, content: bytes) -> Document:
        """Make this the one file of the item `name`."""
        return self.attach(self.item_named(folder_id, name), name, content)

    def remove(self, path: str) -> None:
        try:
            self.delete(path)
        except ArchiveError as error:
            if error.status != 400:  # It is gone already.
                raise

    def page_address(self, file: Document) -> str:
        """Where a browser shows a file, from the archive's home page.

        A worker may know the archive by another host and path. The server plugin adds hers.
        """
        return f"/api/v1/file/{file['_id']}/download?contentDisposition=inline"

    def viewer_link(self, item: Document, bounds: Sequence[float] = ()) -> str:
        """Relative to `page_address`. With the server plugin, the viewer marks the place."""
        view = ",".join(str(round(edge)) for edge in bounds)
        place = f"&bounds={view},0&mark=1" * bool(view)
        return f"../../../../{self._viewer_path}#?image={item['_id']}{place}"

    def viewer_address(self, item: Document) -> str:
        """With the host, for a page that is kept outside the archive."""
        return urljoin(f"{self.urlBase}file/id/download", self.viewer_link(item))

    def viewer_page(self) -> bytes:
        return self.get_bytes(f"../../{self._viewer_path}")

    def has_server_plugin(self) -> bool:
        try:
            return bool(self.get("nephroloop"))
        except ArchiveError as error:
            if error.status not in (400, 404):
                raise
            return False

    @cached_property
    def _viewer_path(self) -> str:
        return self.get("histomicsui/settings")["histomicsui.webroot_path"]

    def login_of(self, user_id: str) -> str:
        return self._profile(user_id)["login"]

    def name_of(self, user_id: str) -> str:
        profile = self._profile(user_id)
        return (
            f"{profile.get('firstName', '')} {profile.get('lastName', '')}".strip()
            or profile["login"]
        )

    def _profile(self, user_id: str) -> Document:
        """A job's token may not read a private profile."""
        if user_id not in self._profiles:
            try:
                self._profiles[user_id] = self.getUser(user_id)
            except ArchiveError as error:
                if error.status not in (400, 401, 403):
                    raise
                self._profiles[user_id] = {"login": f"user {user_id[-6:]}"}
        return self._profiles[user_id]

    @cached_property
    def token_facts(self) -> Document:
        """Its `userId`, and when it was `created`: for a job, when that was submitted."""
        token = self.get("token/current")
        return {key: token[key] for key in ("userId", "created")}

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
            is_lost = method == "POST" and error.status in _PROXY_ERRORS
            is_unstored = method != "GET" and error.status == 500
            cure = " Its disk may be full: ask its admin, then run this again." * is_unstored
            raise (LostReplyError if is_lost else ArchiveError)(
                archive,
                f"answered {error.status} to {method} {path}: {error.responseText[:300]}{cure}",
                error.status,
            ) from None
        except (requests.RequestException, JSONDecodeError) as error:
            is_lost = method == "POST" or isinstance(error, _CUT_SHORT)
            raise (LostReplyError if is_lost else ArchiveError)(
                archive,
                f"did not answer ({type(error).__name__}). Check that it is running at that "
                "address. A job takes the address from the archive's worker.api_url setting.",
            ) from None
