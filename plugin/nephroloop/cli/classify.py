"""Give each biopsy a diagnosis, with a classifier that train-classifier made."""

import argparse
from functools import cache

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import show
from nephroloop.cli.segment import add_slides, for_each_slide
from nephroloop.options.segmenting import DeviceOptions, SlideOptions
from nephroloop.options.training import ClassifierChoice
from nephroloop.progress import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slides(parser)
    add_out(parser, "Each slide gets a folder in here. Outlines that are already in it are used.")
    add_options(parser, ClassifierChoice, SlideOptions, DeviceOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.study.classifiers.classifier import load_classifier
    from nephroloop.study.classifiers.samples import LAYERS_TO_SEGMENT
    from nephroloop.workflows.diagnosis import classify_slide
    from nephroloop.workflows.store import Store

    classifier, options = load_classifier(arguments.classifier), DeviceOptions.of(vars(arguments))
    segmenter = cache(lambda: nephroloop.Segmenter(layers=LAYERS_TO_SEGMENT, **vars(options)))

    def classify(store: Store, progress: Progress) -> None:
        classified = classify_slide(
            store, classifier, options, lambda slide: segmenter().segment(slide, progress=progress)
        )
        show(str(classified))

    return for_each_slide(arguments, classify)
