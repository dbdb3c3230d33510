"""A connection to Girder, whose failures are ours and never show the token."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import girder_client
import requests

from nephroloop.errors import ArchiveError, InputError

Document = dict[str, Any]
_TIMEOUT_SECONDS = 300
_WRITE_ACCESS = 1


class Archive(girder_client.GirderClient):
    def __init__(self, api_url: str, token: str | None = None) -> None:
        super().__init__(apiUrl=api_url.rstrip("/"))
        self.setToken(token)
        self._session = requests.Session()

    def sendRestRequest(self, method: str, path: str, *args: Any, **kwargs: Any) -> Any:
        with self._explained(method, path):
            return super().sendRestRequest(method, path, *args, timeout=_TIMEOUT_SECONDS, **kwargs)

    def get_bytes(self, path: str, **parameters: Any) -> bytes:
        return self.sendRestRequest("GET", path, parameters, jsonResp=False).content

    def item_of_file(self, file_id: str) -> Document:
        return self.getItem(self.getFile(file_id)["itemId"])

    def require_write_access(self, item: Document) -> None:
        if self.getFolder(item["folderId"])["_accessLevel"] < _WRITE_ACCESS:
            raise InputError(
                item["name"],
                "is in a folder that you may only read. Ask its owner for edit access.",
            )

    @contextmanager
    def _explained(self, method: str, path: str) -> Iterator[None]:
        archive = f"The archive at {self.urlBase}"
        try:
            yield
        except girder_client.HttpError as error:
            reply = error.responseText[:300]
            raise ArchiveError(
                archive, f"answered {error.status} to {method} {path}: {reply}"
            ) from None
        except requests.RequestException as error:
            raise ArchiveError(
                archive,
                f"did not answer ({type(error).__name__}). Check that it is running, and that the "
                "worker can reach the address in its worker.api_url setting.",
            ) from None
