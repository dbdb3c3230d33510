"""What `help()`, tab completion and a type checker show of the package."""

import inspect

import pytest

import nephroloop
from nephroloop.options.cohorts import BatchOptions
from nephroloop.options.evaluating import EvaluateOptions, FoldOptions
from nephroloop.options.segmenting import (
    DeviceOptions,
    MeasureOptions,
    ScoreOptions,
    SegmentOptions,
    SlideOptions,
)
from nephroloop.options.studies import AgreeOptions, OutcomeOptions
from nephroloop.options.training import ClassifierOptions, DatasetOptions, TrainOptions

OPTIONS = {
    "Segmenter": [SegmentOptions],
    "agree": [AgreeOptions],
    "batch": [BatchOptions],
    "classify": [DeviceOptions],
    "evaluate": [DatasetOptions, EvaluateOptions, SegmentOptions, FoldOptions],
    "measure": [MeasureOptions],
    "measure_cohort": [SlideOptions, MeasureOptions],
    "outcome": [OutcomeOptions],
    "score": [ScoreOptions],
    "segment": [SegmentOptions],
    "segment_cohort": [SlideOptions, SegmentOptions, ScoreOptions],
    "train": [DatasetOptions, TrainOptions],
    "train_classifier": [ClassifierOptions],
    "write_results": [ScoreOptions],
}


def test_dir_lists_the_public_names():
    assert set(nephroloop.__all__) <= set(dir(nephroloop))


@pytest.mark.parametrize("name", OPTIONS)
def test_each_option_of_a_command_is_a_named_keyword_with_its_default_and_help(name):
    function = getattr(nephroloop, name)
    arguments = inspect.signature(function).parameters
    for group in OPTIONS[name]:
        for option, default, _ in group.parameters():
            assert arguments[option].default == default
            assert f"    {option}: " in function.__doc__
    assert all(argument.kind != argument.VAR_KEYWORD for argument in arguments.values())
