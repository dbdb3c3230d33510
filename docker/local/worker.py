"""DSA's own Celery worker, with no Docker. It runs in the archive's Python."""

import sys

from girder_worker.app import app

import docker_stand_in

if __name__ == "__main__":
    docker_stand_in.install()
    app.worker_main(["worker", *sys.argv[1:]])
