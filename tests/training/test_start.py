import pytest

from nephroloop import load_model
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.options.training import TrainOptions
from nephroloop.training.example import TrainingExample
from nephroloop.training.start import starting_card
from tests.annotations.item import PITCH, disc
from tests.helpers import filled, slide_of


@pytest.mark.parametrize(
    ("group", "is_default"), [("tubule", False), ("thyroid-like tubule", True)]
)
def test_a_taught_class_brings_its_layer_into_the_default_segment(group, is_default):
    slide, starter = slide_of(filled(PITCH, PITCH), 1), load_model()
    example = TrainingExample(slide, (truth_of(Layer("Tubules", (Shape(disc(0), group),)), slide),))
    card = starting_card(TrainOptions(), "Tubules", starter, [example])
    assert card.by_default == (is_default or starter.layer("Tubules").card.by_default)
    assert group in card.classes
