"""What the tasks leave for the panel, and the signature on a report."""

from dataclasses import replace

import orjson
import shapely

from nephroloop.annotations.layer import Shape
from nephroloop.report.panel import panel_summary
from nephroloop.report.sign_off import sign, still_signed
from nephroloop.report.slide import render_page
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.scores import score_slide
from tests.proposed import proposed


def scored(layer, slide=None, specimen="unset"):
    annotated = AnnotatedSlide(slide or proposed().biopsy.slide, [layer])
    return annotated, score_slide(annotated, specimen)


def glomeruli(*added, **changes):
    layer = proposed().layers[0]
    return replace(layer, shapes=(*layer.shapes, *added), **changes)


def summary(layer):
    return orjson.loads(orjson.dumps(panel_summary(*scored(layer), None)))


def polygon(text):
    return shapely.Polygon([tuple(map(float, point.split(","))) for point in text.split()])


def test_a_likely_miss_is_not_offered_where_she_deleted_an_outline_or_left_a_region_out():
    miss, alarm = proposed().likely_miss, proposed().false_alarm
    assert len(summary(glomeruli())["likely_misses"]) == 2
    history = replace(glomeruli().history, rejected=(miss,))
    ignored = Shape(alarm.geometry.buffer(20), "ignore")
    assert summary(glomeruli(ignored, history=history))["likely_misses"] == []


def test_a_likely_miss_that_she_accepted_stays_listed_for_an_undo():
    outline = proposed().likely_miss.geometry
    rings = [m["ring"] for m in summary(glomeruli(Shape(outline, "glomerulus")))["likely_misses"]]
    assert min(polygon(ring).hausdorff_distance(outline) for ring in rings) < 0.1


def test_the_sweep_of_a_segmented_region_vouches_for_nothing_outside_it():
    region = shapely.Polygon([(200, 100), (1400, 300), (700, 1500)])
    found = summary(glomeruli(origin=replace(glomeruli().origin, region=region)))
    parts = [polygon(ring) for view in found["layers"][0]["view_parts"] for ring in view]
    assert region.buffer(0.1).covers(shapely.union_all(parts))
    assert "region only" in found["flags"][0]


def test_a_region_that_she_reviewed_by_hand_needs_no_sweep():
    (layer,) = summary(glomeruli(Shape(shapely.box(0, 0, 1600, 790), "reviewed")))["layers"]
    assert layer["reviewed_views"] == "0,1"


def test_each_corrected_or_accepted_outline_counts_once_as_something_to_learn():
    accepted, drawn = proposed().glomeruli[0].geometry, proposed().unsuspected
    points = [Shape(own.centroid, "reviewed") for own in (accepted, drawn.geometry)]
    (layer,) = summary(glomeruli(drawn, *points))["layers"]
    assert (layer["corrections"], layer["reviewed_mm2"]) == (2, 0)


def test_a_signature_lapses_with_a_change_of_outlines_or_of_specimen():
    annotated, scores = scored(glomeruli())
    signature = sign("Dr One", annotated.layers, scores)
    assert still_signed(signature, [glomeruli()], scores) == signature
    assert still_signed(signature, [glomeruli(proposed().unsuspected)], scores) is None
    assert still_signed(signature, annotated.layers, replace(scores, specimen="donor")) is None


def test_the_slides_name_for_each_printed_page_cannot_end_the_style_sheet():
    slide = replace(proposed().biopsy.slide, name='a"}</style>é.svs')
    page = render_page(*scored(glomeruli(), slide)).decode()
    assert r'content: "a\000022\00007d\00003c\00002fstyle\00003e\0000e9\00002esvs"' in page


def test_a_likely_vessel_is_not_offered_on_bare_glass():
    in_tissue = replace(proposed().false_alarm, group="arteriole")
    on_glass = replace(in_tissue, geometry=shapely.box(0, 0, 60, 60))
    layer = replace(proposed().vessel_layers[0], likely_misses=(on_glass, in_tissue))
    (offered,) = summary(layer)["likely_vessels"]
    assert polygon(offered["ring"]).contains(in_tissue.geometry.centroid)
