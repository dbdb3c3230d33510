"""End a job's token with the job. girder-worker 0.10.7 makes it last 7 days, and logs it."""

from contextlib import suppress
from functools import partial

import requests

# Neither a login's token nor the one that a viewer's batch shares among its jobs has these.
_JOB_SCOPES = {"core.data.read", "core.data.write"}
_TIMEOUT_SECONDS = 3  # After a cancel, Docker waits ten.


def revoke_job_token(api_url: str, token: str) -> None:
    """A token that a script sent with the form is still in use, and is left alone.

    It is tried once. The work is over by now, so an absent server is no reason to wait or fail.
    """
    root, headers = api_url.rstrip("/"), {"Girder-Token": token}
    with requests.Session() as session, suppress(requests.RequestException):
        send = partial(
            session.request, headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False
        )
        facts = send("GET", f"{root}/token/current").json() or {}
        if _JOB_SCOPES.issubset(facts.get("scope", ())) and "apiKeyId" not in facts:
            send("DELETE", f"{root}/token/session")
