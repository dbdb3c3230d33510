"""Whole runs, most on synthetic biopsies. Each lasts a fixed number of steps."""

import itertools
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from shapely import affinity

from nephroloop import (
    Segmenter,
    evaluate,
    load_model,
    open_slide,
    read_layers,
    score,
    train,
    write_layers,
)
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.cli.main import main
from nephroloop.datasets.labelled_slides import find_labelled_slides
from nephroloop.errors import InputError
from nephroloop.models.model import STARTER_PATH, new_model
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training import layer_training, loop
from nephroloop.training.recipes import FINE_TUNING, PRESETS
from tests.helpers import dice, named


def lab(folder, seeds, labels=lambda biopsy: biopsy.layer("Glomeruli"), negative=False):
    """A folder of labelled slides. As negatives, they look unlike the replayed biopsy."""
    for seed in seeds:
        biopsy = draw_biopsy(seed, cores=2, length_um=2500, um_per_px=2)
        if negative:
            tissue = np.ptp(biopsy.pixels, axis=2, keepdims=True) > 12
            inverted = (300 - biopsy.pixels[..., 1:2].astype(int)) * [0.9, 0.6, 0.9]
            pixels = np.where(tissue, inverted.astype(np.uint8), biopsy.pixels)
            biopsy = replace(biopsy, pixels=pixels)
        replace(biopsy, layers=[labels(biopsy)]).save(folder / f"{seed}.tif")
    return folder


def figures(folder, model, layer="Glomeruli"):
    return evaluate(folder, model=model, layers=[layer])["layers"][layer]["pooled"]["classes"]


def test_training_mends_the_starter_on_a_new_source(steps, tmp_path, capsys):
    def tight(biopsy):
        """This lab draws well inside the capsule."""
        shapes = biopsy.layer("Glomeruli").shapes
        return Layer("Glomeruli", tuple(replace(s, geometry=s.geometry.buffer(-8)) for s in shapes))

    steps(120)
    source = lab(tmp_path / "a", (11, 12, 13), tight, negative=True)
    other = lab(tmp_path / "b", [14], tight, negative=True)
    out = tmp_path / "lab.nlmodel"
    assert main(["train", str(source), "--from", "starter", "--out", str(out)]) == 0
    before, after = (figures(other, model)["any"]["dice"] for model in ("starter", out))
    assert 1 - after < 0.5 * (1 - before)
    card, starter = load_model(out).card, load_model().card
    record = card.layers[0].training
    assert (card.parent_id, card.ancestors) == (starter.id, (*starter.ancestors, starter.title))
    assert set(starter.layers[0].training.credits) <= set(record.credits)
    assert len({"11.tif", "12.tif", "13.tif"} & set(record.training_slides)) == 2
    assert "Glomeruli: accepted. It is better" in capsys.readouterr().out


def test_wrong_labels_on_the_training_slides_are_refused_and_the_parent_is_written(
    steps, data, tmp_path, capsys
):
    """On real fields: on synthetic ones, replay would make up for the labels."""
    steps(100)
    rows = [
        "image,labels,split,um_per_px",
        "absent.tif,absent.json,test,",
        "gone.tif,gone.json,holdout,",
    ]
    for example in find_labelled_slides(data / "manifest.csv"):
        if example.patient == "PAS_I_4_S_2":
            rows.append(f"{example.image},{example.labels},validation,{example.um_per_px}")
        elif example.patient == "PAS_I_4_S_1":
            (layer,) = example.layers(example.open(), ())
            moved = (replace(s, geometry=affinity.translate(s.geometry, 80)) for s in layer.shapes)
            (labels,) = write_layers(
                tmp_path / f"{len(rows)}.json", [Layer(layer.name, tuple(moved))]
            )
            rows.append(f"{example.image},{labels},train,{example.um_per_px}")
    (tmp_path / "m.csv").write_text("\n".join(rows))
    assert main(["train", str(tmp_path / "m.csv"), "--out", str(tmp_path / "out")]) == 0
    assert load_model(tmp_path / "out").card == load_model(STARTER_PATH).card
    printed = capsys.readouterr().out
    assert "Glomeruli: refused." in printed
    assert "Nothing better was found" in printed
    assert "Held-out area that is wrong" in (tmp_path / "out.html").read_text()


def test_a_deleted_outline_is_learned_as_background(steps, segmenter, data, tmp_path):
    """It is the first on the biopsy photos that their labels show to be false."""
    steps(80)
    photo, slide, layer, false = next(
        (photo, slide, layer, shape)
        for photo in find_labelled_slides(data / "biopsy-photos/manifest.csv")
        for slide in [photo.open()]
        for layer in segmenter.segment(slide)
        for shape in layer.objects
        if not union_of(named(photo.layers(slide, ())).objects).intersects(shape.geometry)
    )
    (annotation,) = to_dsa([layer])
    del annotation["elements"][layer.shapes.index(false)]
    (tmp_path / "a.json").write_text(json.dumps([annotation]))
    (tmp_path / "m.csv").write_text(f"image,labels\n{photo.image},a.json\n")
    outcome = train(tmp_path / "m.csv", tmp_path / "lab.nlmodel", um_per_px=photo.um_per_px)
    (layer,) = Segmenter(model=outcome.trained, layers=["Glomeruli"]).segment(slide)
    assert not union_of(layer.objects).intersects(false.geometry.centroid)
    assert "not validated" in outcome.message
    assert not outcome.passed


def test_a_new_class_name_becomes_a_new_class(steps, tmp_path):
    def with_vessels(biopsy):
        vessels = (
            Shape(artery.geometry, "Vessel") for artery in biopsy.layer("Arteries").of("artery")
        )
        return Layer("Glomeruli", (*biopsy.layer("Glomeruli").shapes, *vessels))

    steps(160)
    outcome = train(lab(tmp_path / "a", (11, 12, 13), with_vessels), tmp_path / "out")
    assert outcome.model.card.layers[0].classes == ("glomerulus", "sclerotic glomerulus", "vessel")
    other = lab(tmp_path / "b", [14], with_vessels) / "14.tif"
    (layer,) = Segmenter(model=tmp_path / "out", layers=["Glomeruli"]).segment(open_slide(other))
    assert dice(layer.of("vessel"), read_layers(other.with_suffix(".json"))[0].of("vessel")) > 0.6


def test_a_new_layer_is_learned_and_leaves_the_others_as_they_were(steps, tmp_path):
    def scars(biopsy):
        return Layer("Scars", tuple(replace(s, group="scar") for s in biopsy.layer("IFTA").shapes))

    steps(100)
    model = train(lab(tmp_path / "a", range(15, 21), scars), tmp_path / "out", layer="Scars").model
    *others, new = model.layers
    assert [m.cpu_weights for m in others] == [m.cpu_weights for m in load_model().layers]
    assert (new.card.name, new.card.training.trusted) == ("Scars", ())
    assert figures(lab(tmp_path / "b", [14], scars), model, "Scars")["scar"]["dice"] > 0.8


def test_a_model_that_does_well_on_three_of_a_labs_patients_unlocks_grades(steps, tmp_path):
    steps(12)
    lab(tmp_path, range(15, 20), lambda biopsy: biopsy.layer("Cortex"))
    rows = [f"{n}.tif,{n}.json,{n},{'validation' if n > 16 else 'train'}" for n in range(15, 20)]
    (tmp_path / "m.csv").write_text("\n".join(["image,labels,patient,split", *rows]))
    model = train(tmp_path / "m.csv", tmp_path / "out", layer="Cortex").trained
    slide = open_slide(tmp_path / "15.tif")
    status = score(slide, Segmenter(model=model).segment(slide)).status
    assert "cortex_mm2" not in status
    assert status["ifta_percent"].startswith("provisional")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_trains_its_own_layer_and_keeps_the_parents_others(
    preset, steps, tmp_path, monkeypatch
):
    own = PRESETS[preset]
    monkeypatch.setitem(PRESETS, preset, replace(own, recipe=replace(own.recipe, patch_px=64)))
    steps(4)
    biopsy = draw_biopsy(11, cores=1, length_um=500, um_per_px=1)
    (tmp_path / "m.csv").write_text("image,labels,split\na.tif,a.json,train\n")
    patch = Shape(biopsy.layer(own.layer).objects[0].geometry.centroid.buffer(30), "reviewed")
    replace(biopsy, layers=[Layer(own.layer, (*biopsy.layer(own.layer).shapes, patch))]).save(
        tmp_path / "a.tif"
    )
    encoder = "mit_b0" if own.encoder.startswith("mit") else "resnet10t"
    options = {"preset": preset, "encoder": encoder, "parent": "starter"}
    card = train(tmp_path / "m.csv", tmp_path / "out", **options).model.layer(own.layer).card
    assert (card.architecture, card.um_per_px) == (own.architecture, own.um_per_px)
    assert len(load_model(tmp_path / "out").layers) == len(load_model().layers)


def test_a_new_network_trains_on_one_slide_and_says_that_the_evidence_is_weaker(steps, tmp_path):
    steps(8)
    options = {"architecture": "deeplabv3plus", "encoder": "resnet10t", "working_um_per_px": 4}
    outcome = train(lab(tmp_path, [11]), tmp_path / "out", **options)
    (card,) = load_model(tmp_path / "out").card.layers
    assert (card.architecture, card.encoder, card.um_per_px) == tuple(options.values())
    assert "weaker evidence" in outcome.message


def test_an_interrupted_run_carries_on_from_its_checkpoint(steps, tmp_path):
    def interrupt(share, message):
        if share > 0.6:
            raise KeyboardInterrupt

    steps(20)
    source, out, shares = lab(tmp_path / "a", (11, 12)), tmp_path / "out", []
    with pytest.raises(KeyboardInterrupt):
        train(source, out, minutes=20, progress=interrupt)
    assert not out.exists()
    outcome = train(source, out, minutes=20, progress=lambda _, message: shares.append(message))
    assert shares.count("Training") == 10
    assert [point[0] for point in outcome.layers[0].curve] == [0, 5, 10, 15, 20]
    assert not list(tmp_path.glob("*.checkpoint"))


def test_an_untouched_proposal_is_nothing_to_learn_from(segmenter, tmp_path):
    slide = open_slide(lab(tmp_path, [11]) / "11.tif")
    (tmp_path / "11.json").write_text(json.dumps(to_dsa(segmenter.segment(slide))))
    with pytest.raises(InputError, match="nothing reviewed or corrected for Glomeruli"):
        train(tmp_path, tmp_path / "out")


def test_labels_of_another_slide_or_scale_are_refused(tmp_path):
    far = Layer("Glomeruli", (Shape(shapely.box(9000, 9000, 9100, 9100), "glomerulus"),))
    with pytest.raises(InputError, match=r"11\.json has 1 shape outside 11\.tif"):
        train(lab(tmp_path, [11], lambda _: far), tmp_path / "out")


def test_a_model_that_lacks_arteries_is_taught_them_for_its_default_segment(steps, tmp_path):
    """She outlined them as Tubules, as version 0.3 told her to."""

    def arteries(biopsy):
        reviewed = Shape(shapely.box(0, 0, *biopsy.slide.size), "reviewed")
        return Layer("Tubules", (*biopsy.layer("Arteries").shapes, reviewed))

    steps(150)
    new_model("old", load_model().layers[:1], None).save(parent := tmp_path / "old.nlmodel")
    slides = lab(tmp_path / "a", range(11, 15), arteries)
    outcome = train(slides, tmp_path / "out", layer="Arteries", parent=parent)
    assert outcome.passed, outcome.message
    other = lab(tmp_path / "b", [15], arteries) / "15.tif"
    after = named(Segmenter(model=outcome.model).segment(open_slide(other)), "Arteries")
    assert dice(after.of("artery"), read_layers(other.with_suffix(".json"))[0].of("artery")) > 0.5


@pytest.mark.parametrize(("step_seconds", "taken"), [(1, 12), (4, 5)])
def test_on_a_busy_machine_it_takes_enough_steps_or_says_why_not(
    step_seconds, taken, tmp_path, monkeypatch
):
    def optimise(network, sampler, replay, recipe, position, seconds, checks, progress):
        recipe = replace(recipe, longest_seconds=20)
        return loop.optimise(network, sampler, replay, recipe, position, 5, 1, progress)

    clock = itertools.count(step=step_seconds)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=clock.__next__))
    monkeypatch.setattr(layer_training, "optimise", optimise)
    monkeypatch.setattr(layer_training, "FINE_TUNING", replace(FINE_TUNING, fewest_steps=12))
    outcome = train(lab(tmp_path, [11]), tmp_path / "out", minutes=2.1, threads=1)
    assert outcome.layers[0].curve[-1][0] == taken
    assert ("time for only 5 training steps" in outcome.message) == (taken == 5)
