"""Make the admin, assetstore and settings, and register the tasks. It runs in the archive's Python.

It must run before Girder starts, which is when the tasks get their routes.
"""

import json
import os
from pathlib import Path
from typing import Any

from girder.models.assetstore import Assetstore
from girder.models.collection import Collection
from girder.models.folder import Folder
from girder.models.setting import Setting
from girder.models.user import User
from girder.plugin import allPlugins, getPlugin
from girder_jobs.constants import JobStatus
from girder_jobs.models.job import Job
from slicer_cli_web.image_job import jobPullAndLoad

import docker_stand_in


def provision(state: Path) -> None:
    for name in allPlugins():  # Importing a plugin makes its settings known.
        getPlugin(name)
    password = (state / "admin-password").read_text().strip()
    admin = User().findOne({"login": "admin"}) or User().createUser(
        "admin", password, "Archive", "Admin", "admin@example.invalid", admin=True
    )
    if not Assetstore().findOne():
        Assetstore().createFilesystemAssetstore("Files", str(state / "assetstore"))
    tasks = Collection().createCollection("Tasks", admin, public=True, reuseExisting=True)
    folder = Folder().createFolder(
        tasks, "Slicer CLI Web Tasks", parentType="collection", creator=admin, reuseExisting=True
    )
    settings = {
        "core.registration_policy": "closed",
        "histomicsui.webroot_path": "histomics",
        "slicer_cli_web.task_folder": str(folder["_id"]),
        "worker.api_url": f"http://{os.environ['ARCHIVE_WORKERS_HOST']}/api/v1",
        "worker.backend": os.environ["GIRDER_WORKER_BACKEND"],
        "worker.broker": os.environ["GIRDER_WORKER_BROKER"],
    }
    for key, value in settings.items():
        Setting().set(key, value)
    register_images(list(json.loads((state / "images.json").read_text())), admin, folder)


def register_images(names: list[str], admin: dict[str, Any], folder: dict[str, Any]) -> None:
    """With slicer_cli_web's own job, which is then taken off the admin's list."""
    arguments = {"nameList": names, "folder": folder["_id"]}
    job = Job().createJob("Add images", "provision", kwargs=arguments, user=admin)
    jobPullAndLoad(job)
    job = Job().load(job["_id"], force=True, includeLog=True)
    Job().remove(job)
    if job["status"] != JobStatus.SUCCESS:
        raise SystemExit("".join(job["log"]))


if __name__ == "__main__":
    docker_stand_in.install()
    provision(Path(os.environ["ARCHIVE_STATE"]))
