import csv
import math

import cv2
import numpy as np
import pytest
import python_calamine

from nephroloop import measure
from nephroloop.annotations.geometry import ellipse, rasterise
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.cli.main import main
from nephroloop.slides.box import Box
from tests.helpers import filled, slide_of


def test_a_tubule_is_measured_in_micrometres_with_its_lumen_and_nuclei():
    outline, pixels = ellipse(400, 400, 400, 200, 0.5), filled(800, 800, (220, 150, 200))
    pixels[rasterise([ellipse(400, 400, 200, 100, 0.5)], Box(0, 0, 800, 800))] = 250
    for point in outline.buffer(-25).exterior.interpolate(np.arange(12) / 12, normalized=True):
        cv2.circle(pixels, (round(point.x), round(point.y)), 7, (80, 50, 130), -1)
    (row,) = measure(
        slide_of(pixels, 0.5), [Layer("Tubules", (Shape(outline, "tubule"),))], nuclei=True
    )
    expected = {
        "x_um": 200, "area_um2": math.pi * 100 * 50, "length_um": 200, "width_um": 100,
        "inscribed_diameter_um": 100, "lumen_share": 0.25, "nuclei": 12,
    }  # fmt: skip
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=0.06)
    assert row["mean_green"] < row["mean_blue"] < row["mean_red"]


def test_a_models_objects_are_provisional_and_untrained_parts_are_not_zero(biopsy_slide, proposals):
    row = measure(biopsy_slide, [proposals[0], proposals[3]])[0]
    assert (row["status"], row["crescent_um2"]) == ("provisional", "not trained")
    assert 0 < row["tuft_um2"] <= row["area_um2"]


def test_the_command_writes_a_row_for_every_object(biopsy, biopsy_path, tmp_path):
    labels = biopsy_path.with_suffix(".json")
    assert main(["measure", str(biopsy_path), str(labels), "--out", str(tmp_path)]) == 0
    with (tmp_path / "biopsy.tif/objects.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == sum(len(layer.objects) for layer in biopsy.layers)
    glomeruli = [row for row in rows if row["layer"] == "Glomeruli"]
    assert sum(name.startswith("basso_") and bool(v) for name, v in glomeruli[0].items()) == 233
    workbook = python_calamine.load_workbook(tmp_path / "biopsy.tif/objects.xlsx")
    assert workbook.get_sheet_by_index(0, load_merged_cells=False).height == len(rows) + 1
