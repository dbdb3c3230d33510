"""Make the admin, assetstore and settings, and register the tasks. It runs in the archive's Python.

It must run before Girder starts, which is when the tasks get their routes.
"""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from girder.models.assetstore import Assetstore
from girder.models.collection import Collection
from girder.models.folder import Folder
from girder.models.setting import Setting
from girder.models.user import User
from girder.plugin import allPlugins, getPlugin
from slicer_cli_web.models import DockerImageItem

IMAGE = "nephroloop:latest"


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
        "worker.api_url": os.environ["ARCHIVE_URL"] + "/api/v1",
        "worker.backend": os.environ["GIRDER_WORKER_BACKEND"],
        "worker.broker": os.environ["GIRDER_WORKER_BROKER"],
    }
    for key, value in settings.items():
        Setting().set(key, value)
    register_tasks(json.loads(os.environ["TASK_COMMAND"]), admin, folder)


def register_tasks(command: list[str], admin: dict[str, Any], folder: dict[str, Any]) -> None:
    """Ask the entry point what the archive would ask an image."""
    tasks = json.loads(subprocess.check_output([*command, "--list_cli"]))
    for name, task in tasks.items():
        task["xml"] = subprocess.check_output([*command, name, "--xml"], text=True).strip()
    DockerImageItem.saveImage(IMAGE, tasks, SimpleNamespace(labels={}, attrs={}), admin, folder)


if __name__ == "__main__":
    provision(Path(os.environ["ARCHIVE_STATE"]))
