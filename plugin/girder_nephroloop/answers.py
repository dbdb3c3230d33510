"""Let a task put its answer on its job, where the panel reads it.

A task knows neither its job's id nor a token that may write to it. So the panel sends a key with
the form, and the job is found by that.
"""

from typing import Any

from girder.api import access
from girder.api.describe import Description, autoDescribeRoute
from girder.api.rest import Resource, getCurrentUser
from girder.constants import TokenScope
from girder.exceptions import RestException
from girder_jobs.constants import JobStatus
from girder_jobs.models.job import Job


def install(resource: Resource) -> None:
    resource.route("PUT", ("answer", ":key"), _answer)


@access.user(scope=TokenScope.DATA_WRITE)
@autoDescribeRoute(
    Description("Set meta.answer on your running job whose form has this answer_key.")
    .param("key", "The form's answer_key.", paramType="path")
    .jsonParam("answer", "Any JSON list.", paramType="body", requireArray=True)
    .errorResponse("You have no such job.", 404)
)
def _answer(key: str, answer: list[Any]) -> None:
    job = {
        "userId": getCurrentUser()["_id"],
        "status": JobStatus.RUNNING,
        "_original_params.answer_key": key,
    }
    if not Job().update(job, {"$set": {"meta.answer": answer}}).matched_count:
        raise RestException("You have no running job with that key.", 404)
