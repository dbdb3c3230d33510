import pytest

from demo import demo_folder, load_slide
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.archive.metadata import patient_of
from nephroloop.archive.model_registry import KEY, ArchiveCheckpointStore, ModelRegistry
from nephroloop.models.model import load_model, new_model
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.workflows.models import fetch_model, store_model
from tests.archive.jobs import layer_on

SHORT = {"minutes": "0.4", "threads": "1"}


@pytest.fixture
def registry(archive, folder):
    return ModelRegistry(archive, folder["_id"])


def named(name):
    return new_model(name, load_model().layers[:1], None)


def model_used(archive, jobs, item):
    assert jobs.run("Segment", item)["result"] == "success"
    return layer_on(archive, item).origin.model_name


def everything(archive, folder, item):
    items = list(archive.listItem(folder["_id"]))
    return archive.getFolder(folder["_id"]), items, archive.get(f"annotation/item/{item['_id']}")


def test_with_nothing_corrected_retrain_says_so_and_changes_nothing(archive, jobs, folder, item):
    jobs.run("Segment", item)
    before = everything(archive, folder, item)
    job = jobs.run("Retrain", item)
    assert job["result"] == "error"
    assert "nothing to learn and nothing was changed" in job["progress"]["message"]
    assert everything(archive, folder, item) == before


@pytest.mark.parametrize("task", ["Queue", "Model"])
def test_the_other_tasks_run_with_their_defaults_alone(task, jobs, item):
    assert jobs.run(task, item)["result"] == "success"


def test_two_retrains_at_once_both_keep_their_model(
    archive, jobs, folder, registry, item, tmp_path
):
    """One slide is drawn from nothing, and the other is reviewed through the form."""
    other = draw_biopsy(4, cores=2, length_um=3000, um_per_px=2)
    drawn = load_slide(archive, folder, other.save(tmp_path / "drawn.tif"))
    archive.addMetadataToItem(drawn["_id"], {"Patient ID": 7})
    archive.post(f"annotation/item/{drawn['_id']}", json=to_dsa([other.layer("Glomeruli")]))
    jobs.run("Segment", item)
    first = jobs.submit("Retrain", item, reviewed="Glomeruli", **SHORT)
    jobs.wait(first, until=lambda job: "corrected" in job["text"])
    finished = [jobs.wait(job) for job in (first, jobs.submit("Retrain", item, **SHORT))]
    assert [job["result"] for job in finished] == ["success"] * 2, finished[0]["text"]
    assert sum("is now this folder's model" in job["text"] for job in finished) <= 1
    assert len(registry.items()) == 2
    for stored in registry.items():
        report, weights = sorted(archive.listFile(stored["_id"]), key=lambda file: file["size"])
        record = fetch_model(registry, weights["_id"]).card.layers[0].training
        assert {"drawn.tif", "biopsy.tif"} <= {*record.training_slides, *record.validation_slides}
        assert "7" in (*record.training_patients, *record.validation_patients)
        assert stored["meta"][KEY]["descends_from"][-1] == load_model().card.title
        assert b"Line of descent" in archive.file_bytes(report)
    assert layer_on(archive, item).history.reviewed.startswith(
        archive.name_of(archive.token_facts["userId"])
    )


def test_segment_uses_the_folders_model_and_one_step_rolls_back(archive, jobs, registry, item):
    for name in ("first", "second"):
        registry.make_current(store_model(registry, named(name), ""))
    assert model_used(archive, jobs, item) == "second"
    job = jobs.run("Model", item, action="roll back")
    assert "* first (" in job["text"]
    assert "  second (" in job["text"]
    assert model_used(archive, jobs, item) == "first"
    jobs.run("Model", item, action="roll back")
    assert model_used(archive, jobs, item) == "starter"
    assert "no earlier model" in jobs.run("Model", item, action="roll back")["text"]


def test_a_double_click_on_roll_back_is_one_step(jobs, registry, item):
    for name in ("first", "second"):
        registry.make_current(store_model(registry, named(name), ""))
    busy = jobs.submit("Segment", item)  # So that the two do not run side by side.
    for job in [busy, *(jobs.submit("Model", item, action="roll back") for _ in range(2))]:
        assert jobs.wait(job)["result"] == "success"
    assert registry.current_name() == "first"


def test_a_model_file_from_elsewhere_becomes_the_folders_model(archive, jobs, item, tmp_path):
    named("theirs").save(tmp_path / "download")
    file = archive.uploadFileToFolder(
        demo_folder(archive, "Inbox")["_id"], str(tmp_path / "download")
    )
    assert (
        jobs.run("Model", item, action="use a model file", model=file["_id"])["result"] == "success"
    )
    assert model_used(archive, jobs, item) == "theirs"


def test_a_deleted_current_model_is_an_error_and_not_another_model(archive, jobs, registry, item):
    registry.make_current(stored := store_model(registry, named("gone"), ""))
    archive.delete(f"item/{stored['_id']}")
    job = jobs.run("Segment", item)
    assert job["result"] == "error"
    assert "current model, gone, is no longer in the folder" in job["text"]


def test_a_checkpoint_outlives_its_job_and_only_the_last_is_kept(archive, folder):
    for content in (b"first", b"second", b"third"):
        ArchiveCheckpointStore(archive, folder["_id"]).save("Glomeruli", content)
    registry = ArchiveCheckpointStore(archive, folder["_id"])
    assert registry.load("Glomeruli") == b"third"
    assert [i["size"] for i in archive.listItem(folder["_id"]) if "checkpoint" in i["name"]] == [5]
    registry.clear("Glomeruli")
    assert registry.load("Glomeruli") is None


@pytest.mark.parametrize("key", ["patient", "Patient ID", "patient_id", "SubjectID"])
def test_the_patient_is_found_however_its_key_is_spelled(key):
    assert patient_of({"meta": {key: " 007 "}}) == "007"


def test_a_model_from_another_folder_does_not_give_its_name_to_the_next(jobs, registry, item):
    registry.make_current(store_model(registry, named("Model 2"), ""))
    jobs.succeed("Segment", item)
    jobs.succeed("Retrain", item, reviewed="Glomeruli")
    assert {stored["meta"][KEY]["name"] for stored in registry.items()} == {"Model 2", "Model 3"}
