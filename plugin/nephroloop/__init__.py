"""Kidney biopsy segmentation for Digital Slide Archive. For research use only."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

if TYPE_CHECKING:
    from nephroloop.annotations.formats.files import read_layers as read_layers
    from nephroloop.annotations.formats.files import write_layers as write_layers
    from nephroloop.archive.batch.cohort import batch as batch
    from nephroloop.archive.batch.cohort import cancel_batch as cancel_batch
    from nephroloop.errors import InputError as InputError
    from nephroloop.models.model import load_model as load_model
    from nephroloop.morphometry.object_table import measure as measure
    from nephroloop.scoring.scores import score as score
    from nephroloop.segmentation.segmenter import Segmenter as Segmenter
    from nephroloop.segmentation.segmenter import segment as segment
    from nephroloop.slides.files import open_slide as open_slide
    from nephroloop.training.trainer import train as train
    from nephroloop.workflows.agree import agree as agree
    from nephroloop.workflows.diagnosis import classify as classify
    from nephroloop.workflows.diagnosis import train_classifier as train_classifier
    from nephroloop.workflows.evaluate import evaluate as evaluate
    from nephroloop.workflows.measure_cohort import measure_cohort as measure_cohort
    from nephroloop.workflows.outcome import outcome as outcome
    from nephroloop.workflows.segment_cohort import segment_cohort as segment_cohort
    from nephroloop.workflows.write_results import write_results as write_results

# Imported on first use, so that --help is instant and segmenting on a CPU never loads torch.
_MODULES = {
    "InputError": "errors",
    "Segmenter": "segmentation.segmenter",
    "agree": "workflows.agree",
    "batch": "archive.batch.cohort",
    "cancel_batch": "archive.batch.cohort",
    "classify": "workflows.diagnosis",
    "evaluate": "workflows.evaluate",
    "load_model": "models.model",
    "measure": "morphometry.object_table",
    "measure_cohort": "workflows.measure_cohort",
    "open_slide": "slides.files",
    "outcome": "workflows.outcome",
    "read_layers": "annotations.formats.files",
    "score": "scoring.scores",
    "segment": "segmentation.segmenter",
    "segment_cohort": "workflows.segment_cohort",
    "train": "training.trainer",
    "train_classifier": "workflows.diagnosis",
    "write_layers": "annotations.formats.files",
    "write_results": "workflows.write_results",
}
__all__ = list(_MODULES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'nephroloop' has no attribute {name!r}")
    return getattr(import_module(f"nephroloop.{_MODULES[name]}"), name)
