"""A quick Retrain of the real starter, on small real fields in four stains."""

from dataclasses import replace

import pytest

from nephroloop import Segmenter, evaluate, train
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.cli.main import main
from nephroloop.options.training import RetrainOptions, TrainOptions
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.checkpoint import FileCheckpointStore
from nephroloop.training.example import TrainingExample
from nephroloop.training.trainer import improve

QUICK = RetrainOptions().duration


def manifest(data, kind, folder):
    """Of another source's twelve fields, one in each stain is kept for the test."""
    images = sorted((data / "structures" / kind).glob("*.jpg"))
    rows = [
        f"{image},{image.with_suffix('.mask.png')},{n},2,{'train' if n % 3 else 'test'}"
        for n, image in enumerate(images)
    ]
    path = folder / "m.csv"
    path.write_text("\n".join(["image,labels,patient,um_per_px,split", *rows]))
    return path


def dice(source, model):
    figures = evaluate(source, model=model, layers=["Glomeruli"])["layers"]["Glomeruli"]
    return figures["pooled"]["classes"]["any"]["dice"]


@pytest.fixture(autouse=True)
def few_steps(steps):
    steps(100)


def test_it_improves_the_starter_for_a_lab_that_outlines_the_tuft(data, tmp_path, capsys):
    source, out = manifest(data, "tuft", tmp_path), tmp_path / "lab.nlmodel"
    assert main(["train", str(source), "--minutes", str(QUICK), "--out", str(out)]) == 0
    assert "Glomeruli: accepted. It is better" in capsys.readouterr().out
    assert dice(source, out) > dice(source, "starter") + 0.03
    assert "Mended" in (tmp_path / "lab.nlmodel.html").read_text()


def test_eight_fields_that_the_starter_does_well_on_do_it_no_harm(data, tmp_path):
    source = manifest(data, "capsule", tmp_path)
    outcome = train(source, tmp_path / "lab.nlmodel", minutes=QUICK)
    assert dice(source, outcome.model) > dice(source, "starter") - 0.01


def test_layers_that_she_signed_off_unchanged_earn_trust_and_are_not_trained(tmp_path):
    segmenter, examples = Segmenter(layers=["Glomeruli", "Cortex"]), {}
    for patient in range(3):
        slide = draw_biopsy(20 + patient, cores=1, length_um=2500, um_per_px=2).slide
        for layer in segmenter.segment(slide):
            signed = replace(layer, history=replace(layer.history, reviewed="a pathologist"))
            example = TrainingExample(slide, (truth_of(signed, slide),), f"patient {patient}")
            examples.setdefault(layer.name, []).append(example)
    settings, checkpoints = TrainOptions(minutes=QUICK), FileCheckpointStore(tmp_path / "out")
    outcome = improve(segmenter.model, examples, "lab", settings, 0, checkpoints)
    assert [m.weights for m in outcome.model.layers] == [m.weights for m in segmenter.model.layers]
    assert "glomerulus" in outcome.model.layer("Glomeruli").card.training.trusted
    assert "cortex" in outcome.model.layer("Cortex").card.training.trusted
    assert "needs 0 corrections on 3 held-out slides" in outcome.message
