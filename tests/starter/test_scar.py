import csv
import json

import numpy as np
import torch

from starter.scar.batches import Tissue, cut_needle, lose_tubules
from starter.scar.targets import ifta_targets
from starter.scar.teacher import fit_teacher, token_probabilities
from starter.sources import LABELS, training_images


def uniform_tissue(shade, ifta, tubules):
    ones = torch.ones(16, 1, 96, 96)
    return Tissue(shade * ones.expand(-1, 3, -1, -1), ifta * ones, tubules * ones, ones, ones)


def test_only_images_that_shipped_weights_may_learn_from_are_labelled(data):
    allowed = {image.image.relative_to(data).as_posix() for image in training_images(data)}
    with (LABELS / "ifta-grades.csv").open() as file:
        graded = {row["image"] for row in csv.DictReader(file)}
    assert graded | set(json.loads((LABELS / "zones.json").read_bytes())) <= allowed


def test_the_teacher_finds_which_tokens_are_scar_from_the_grades_of_whole_squares():
    random = np.random.default_rng(0)
    grades = random.integers(0, 5, 60)
    is_scar = random.random((60, 6, 6)) < grades[:, None, None] / 4
    features = (random.normal(0, 0.3, (60, 6, 6, 8)) + is_scar[..., None]).astype(np.float16)
    teacher = fit_teacher(list(zip(features, grades, strict=True)))
    assert ((token_probabilities(teacher, features) > 0.5) == is_scar).mean() > 0.95


def test_a_tubule_that_is_kept_among_spliced_scar_is_not_labelled_ifta():
    torch.manual_seed(0)
    tubules = torch.zeros(96, 96)
    tubules[10:40, 10:40] = tubules[56:86, 56:86] = 1
    lots = torch.zeros(16, 1, 96, 96)
    lots[..., :48, :48] = 1  # The upper tubule is always kept, and the lower never.
    spliced = lose_tubules(uniform_tissue(0.5, 0, tubules), lots, uniform_tissue(0.4, 1, 0))
    assert spliced.ifta[..., 12:38, 12:38].max() == 0
    assert spliced.tubules[..., 10:40, 10:40].min() == 1
    assert spliced.ifta[..., 56:86, 56:86].mean() > 0.5


def test_the_glass_beside_a_needle_cut_adds_nothing_to_the_loss():
    torch.manual_seed(0)
    cut = cut_needle(uniform_tissue(0.5, 1, 0), um_per_px=6, share=1)
    is_glass = cut.rgb[:, :1] > 0.92
    assert 0.05 < is_glass.float().mean() < 0.6
    assert cut.known[is_glass].max() < 0.15
    assert cut.known[cut.rgb[:, :1] == 0.5].min() == 1


def test_ifta_is_what_lies_outside_normal_tubules_and_glomeruli_unless_graded_healthy():
    tubules, spared = np.zeros((140, 280), np.uint8), np.zeros((140, 280), bool)
    tubules[10:34, 10:34] = tubules[60:66, 20:26] = 255
    spared[90:130, 10:50] = True
    graded = np.where(np.arange(20) < 10, 0.6, 0).astype(np.float32)[None].repeat(10, 0)
    ifta, agreement = ifta_targets(graded, tubules, spared)
    normal, atrophic, glomerulus, stroma, missed = (
        (22, 22),
        (63, 23),
        (110, 30),
        (60, 80),
        (60, 230),
    )
    assert [ifta[at] for at in (normal, atrophic, glomerulus, stroma, missed)] == [
        0,
        255,
        0,
        255,
        0,
    ]
    assert agreement[missed] == 0 < agreement[stroma]
