"""A job's log holds no live token, and gives addresses that a browser can open."""

import re

import pytest
import requests

from nephroloop.archive.client import Archive
from nephroloop.archive.job_token import revoke_job_token
from tests.archive.jobs import Jobs


def is_valid(stack, token):
    return Archive(f"{stack.url}/api/v1", token).get("token/current") is not None


@pytest.mark.parametrize(("points", "result"), [("300,300", "success"), ("wrong", "error")])
def test_a_jobs_token_is_hidden_in_its_log_and_ends_with_it(
    points, result, stack, jobs, pristine_lab
):
    job = jobs.run("Outline", pristine_lab.item, points=points)
    workers_log = (stack.state / "worker-1.log").read_text()
    token = re.findall(r"'Outline'.*'--girderToken', '(\w+)'", workers_log)[-1]
    assert (job["result"], "'--girderToken', '(hidden)'" in job["text"]) == (result, True)
    assert (token in job["text"], is_valid(stack, token)) == (False, False)


def test_a_token_that_a_script_sent_is_left_alone(stack, archive):
    scopes = '["core.data.read", "core.data.write"]'
    key = archive.post("api_key", {"name": "data alone", "scope": scopes})["key"]
    from_a_key = archive.post("api_key/token", {"key": key})["authToken"]["token"]
    for token in (from_a_key, archive.token):
        revoke_job_token(archive.urlBase, token)
        assert is_valid(stack, token)


def test_a_results_address_is_the_browsers_and_outlasts_the_next_run(stack, archive, segmented):
    from_the_viewer = Archive(archive.urlBase, archive.token)
    from_the_viewer._session.headers["Referer"] = f"{stack.url}/histomics"
    address, path = (
        re.search(r"Report: (\S+)", Jobs(client).succeed("Report", segmented))[1]
        for client in (from_the_viewer, archive)
    )
    assert address == stack.url + path
    page = requests.get(address, cookies={"girderToken": archive.token}, timeout=60)
    assert (page.status_code, page.headers["Content-Type"].split(";")[0]) == (200, "text/html")
