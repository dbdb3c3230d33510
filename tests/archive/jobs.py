"""Tasks run through the REST API, as a script would."""

import json
import time

from nephroloop.archive.client import Archive
from nephroloop.archive.store import read_current_layers
from tests.helpers import named

FINISHED = {3: "success", 4: "error", 5: "cancelled"}


class Jobs:
    def __init__(self, archive):
        self.archive = archive

    def submit(self, task, item, **form):
        (cli,) = [cli for cli in self.archive.get("slicer_cli_web/cli") if cli["name"] == task]
        file = min(self.archive.listFile(item["_id"]), key=lambda file: file["_id"])
        form = {"slide": file["_id"], "girderApiUrl": "", "girderToken": "", **form}
        return self.archive.post(f"slicer_cli_web/cli/{cli['_id']}/run", data=form)

    def wait(self, job, until=lambda job: job["result"]):
        deadline = time.monotonic() + 240
        while not until(job := self._look_up(job)):
            assert time.monotonic() < deadline, job
            time.sleep(0.05)
        return job

    def _look_up(self, job):
        job = self.archive.get(f"job/{job['_id']}")
        return job | {"result": FINISHED.get(job["status"]), "text": "".join(job.get("log", ()))}

    def run(self, task, item, **form):
        return self.wait(self.submit(task, item, **form))

    def succeed(self, task, item, **form):
        """The log of a job that must end well."""
        job = self.run(task, item, **form)
        assert job["result"] == "success", job["text"]
        return job["text"]


def layer_on(archive, item, name="Glomeruli"):
    return named(read_current_layers(archive, item), name)


def metadata(archive, item):
    return archive.getItem(item["_id"])["meta"]


def attached(archive, item, name):
    (file,) = (file for file in archive.listFile(item["_id"]) if file["name"] == name)
    return archive.file_bytes(file)


def use_key(monkeypatch, stack, client):
    monkeypatch.setenv("GIRDER_API_URL", f"{stack.url}/api/v1")
    monkeypatch.setenv("GIRDER_API_KEY", client.post("api_key", {"name": str(time.time())})["key"])


def user_with_access(stack, archive, folder, login, level):
    """A new user's connection. Level 0 may read the folder, and 1 may edit."""
    user = archive.createUser(login, f"{login}@example.invalid", "Test", "User", "a-password")
    access = json.dumps({"users": [{"id": user["_id"], "level": level}], "groups": []})
    archive.setFolderAccess(folder["_id"], access, False)
    client = Archive(f"{stack.url}/api/v1")
    client.authenticate(login, "a-password")
    return client
