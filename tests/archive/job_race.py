"""A worker starts a job between slicer_cli_web's load and save of it. For Girder's Python."""

from girder_jobs.constants import JobStatus
from girder_jobs.models.job import Job

from girder_nephroloop import jobs

jobs.install()
job = Job().createJob("race", "race")
loaded = Job().load(job["_id"], force=True)
Job().updateJob(job, status=JobStatus.RUNNING)
Job().save(loaded | {"_original_params": {}, "_original_name": "Segment", "_original_path": ""})
stored = Job().load(job["_id"], force=True)
Job().remove(stored)
print("running" if stored["status"] == JobStatus.RUNNING else "inactive", stored["_original_name"])
