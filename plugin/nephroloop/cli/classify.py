"""Give each biopsy a diagnosis, with a classifier that train-classifier made."""

import argparse
from functools import cache

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import show
from nephroloop.cli.segment import add_slides, for_each_slide
from nephroloop.options.segmenting import DeviceOptions, ScoreOptions, SlideOptions
from nephroloop.options.training import ClassifierChoice
from nephroloop.progress import Progress
from nephroloop.saving import save, save_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slides(parser)
    add_out(parser, "Each slide gets a folder in here. Outlines that are already in it are used.")
    add_options(parser, ClassifierChoice, SlideOptions, DeviceOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.annotations.classes import GLOMERULI
    from nephroloop.report.diagnosis import render_prediction
    from nephroloop.study.classifiers.classifier import load_classifier
    from nephroloop.workflows.folder_store import FolderStore

    classifier, options = load_classifier(arguments.classifier), DeviceOptions.pick(vars(arguments))
    segmenter = cache(lambda: nephroloop.Segmenter(layers=[GLOMERULI], **options))

    def classify(store: FolderStore, progress: Progress) -> None:
        slide, folder, layers = store.slide, store.path, store.layers()
        levels = store.score_options(ScoreOptions()).levels
        if not any(layer.name == GLOMERULI for layer in layers):
            layers = segmenter().segment(slide, progress=progress)
        prediction = nephroloop.classify(slide, layers, classifier, levels, **options)
        page = render_prediction(slide.name, classifier.card, prediction)
        save(folder / "diagnosis.html", page)
        save_json(
            folder / "diagnosis.json", {"classes": classifier.card.classes} | prediction.to_json()
        )
        show(f"{slide.name}: {prediction.summary()} Report: {folder / 'diagnosis.html'}")

    return for_each_slide(arguments, classify)
