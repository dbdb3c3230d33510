"""Report, Measure, Import and Export."""

import io
import json
import zipfile

import numpy as np
import pytest
import shapely

from demo import load_slide
from nephroloop import write_layers
from nephroloop.annotations.corrections.truth import has_truth
from nephroloop.annotations.formats.dsa_elements import to_element
from nephroloop.annotations.formats.files import parse_layers
from nephroloop.annotations.layer import Shape
from nephroloop.archive.store import read_current_layers
from tests.annotations.labels import collection, feature
from tests.archive.jobs import attached, layer_on, metadata
from tests.helpers import DEFAULT_LAYERS, dice


def annotations(archive, item):
    return archive.get(f"annotation/item/{item['_id']}")


def test_report_gives_grades_by_the_folders_specimen_once_reviewed(archive, jobs, folder, item):
    assert "has no outlines" in jobs.run("Report", item)["text"]
    archive.addMetadataToFolder(folder["_id"], {"Specimen": "transplant"})
    jobs.succeed("Segment", item)
    columns = metadata(archive, item)["nephroloop_columns"]
    assert (columns["ifta_percent"].endswith("% (provisional)"), columns["grades"]) == (True, "")
    before = annotations(archive, item)
    assert jobs.run("Report", item, reviewed="all", levels="9")["result"] == "error"
    assert annotations(archive, item) == before
    jobs.succeed("Report", item, reviewed="Cortex and IFTA")
    columns = metadata(archive, item)["nephroloop_columns"]
    assert (columns["ifta_percent"][-1], columns["grades"][:2]) == ("%", "ci")
    assert columns["glomeruli"].endswith("(provisional)")
    assert f"#?image={item['_id']}".encode() in attached(archive, item, "report.html")
    assert b"ifta_percent_status" in attached(archive, item, "scores.csv")


def test_measure_puts_figures_on_the_elements_and_makes_no_truth(archive, jobs, item):
    jobs.succeed("Segment", item)
    for _ in range(2):
        jobs.succeed("Measure", item, nuclei="true")
    documents = annotations(archive, item)
    measured, _ = added = documents[len(DEFAULT_LAYERS) :]
    assert [a["annotation"]["name"] for a in added] == [
        "Glomeruli, version 2",
        "Arteries, version 2",
    ]
    assert all(
        e["user"]["nuclei"] > 0 < e["user"]["circularity"]
        for e in measured["annotation"]["elements"]
    )
    assert not any(map(has_truth, read_current_layers(archive, item)))
    assert b"basso_tuft_share" in attached(archive, item, "objects.csv")
    assert attached(archive, item, "objects.xlsx").startswith(b"PK")


def test_import_pairs_by_name_lists_the_rest_and_adds_nothing_twice(
    archive, jobs, folder, item, biopsy, tmp_path
):
    layers = [biopsy.layer(name) for name in ("Glomeruli", "Cortex", "IFTA")]
    for name in ("BIOPSY.xml", "other.geojson"):
        archive.uploadFileToFolder(folder["_id"], str(*write_layers(tmp_path / name, layers)))
    jobs.succeed("Segment", item)
    assert "Not paired: other.geojson has no slide" in jobs.succeed("Import", item, complete="true")
    before = annotations(archive, item)
    assert "all there already" in jobs.succeed("Import", item, complete="true")
    assert annotations(archive, item) == before
    for drawn in layers:
        layer = layer_on(archive, item, drawn.name)
        assert layer.history.reviewed
        assert not any(shape.by_model for shape in layer.shapes)
        assert dice(layer.shapes, drawn.shapes) == pytest.approx(1)


def test_import_asks_for_the_classes_of_unnamed_layers(data, archive, jobs, folder):
    item = load_slide(archive, folder, data / "sections/train/cb2d976f4.tif")
    vertices = "".join(
        f'<Vertex X="{x}" Y="{y}"/>' for x, y in ((2600, 4600), (2690, 4600), (2600, 4690))
    )
    layer = f'<Annotation Id="2" Name=""><Region>{vertices}</Region></Annotation>'
    xml = f"<Annotations>{layer}</Annotations>"
    file = archive.replace_file(folder["_id"], "old.xml", xml.encode())
    assert "in Classes" in jobs.run("Import", item, labels=file["_id"])["text"]
    jobs.succeed("Import", item, labels=file["_id"], classes="gloms, ifta")
    assert [s.geometry.area for s in layer_on(archive, item, "IFTA").of("ifta")] == [4050]


def test_a_map_in_a_folder_above_names_the_classes_for_import_and_for_the_viewer(
    archive, jobs, folder, biopsy, biopsy_path
):
    lines = b"Normal = glomerulus\nGS = sclerotic glomerulus"
    archive.replace_file(folder["_id"], "nephroloop-classes.txt", lines)
    item = load_slide(archive, study := archive.createFolder(folder["_id"], "Study"), biopsy_path)
    whole, other, drawn = (shape.geometry for shape in biopsy.layer("Glomeruli").shapes[:3])
    in_parts = shapely.MultiPolygon(
        [whole, shapely.box(*whole.bounds[:2], *np.add(whole.bounds[:2], 1))]
    )
    labels = collection(feature("Normal", in_parts), feature("Normal", other))
    archive.replace_file(study["_id"], "biopsy.geojson", labels)
    jobs.succeed("Import", item)
    (posted,) = annotations(archive, item)
    posted["annotation"]["elements"].append(to_element(Shape(drawn, "GS")))
    archive.put(f"annotation/{posted['_id']}", data=json.dumps(posted["annotation"]))
    jobs.succeed("Report", item, reviewed="Glomeruli")
    scores = metadata(archive, item)["nephroloop"]
    assert (scores["glomerulosclerosis_percent"], scores["glomerulosclerosis_band"]) == (
        33.3,
        "moderate",
    )


def test_export_has_the_corrections(archive, jobs, folder, item):
    jobs.succeed("Segment", item)
    first, *_ = annotations(archive, item)
    first["annotation"]["elements"].pop()
    archive.put(f"annotation/{first['_id']}", data=json.dumps(first["annotation"]))
    jobs.succeed("Export", item)
    jobs.succeed("Export", item, format="ImageScope", scope="the whole folder")
    (bundle,) = (i for i in archive.listItem(folder["_id"]) if i["name"].endswith(".zip"))
    xml = zipfile.ZipFile(io.BytesIO(attached(archive, bundle, bundle["name"]))).read(
        "biopsy.tif.xml"
    )
    for name, content in (
        ("a.xml", xml),
        ("a.geojson", attached(archive, item, "biopsy.tif.geojson")),
    ):
        (layer,) = (layer for layer in parse_layers(name, content) if layer.name == "Glomeruli")
        assert len(layer.shapes) == len(first["annotation"]["elements"])
