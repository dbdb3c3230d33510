"""Segment slides of a folder in the archive, with that folder's model."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from nephroloop import __version__
from nephroloop.archive import metadata
from nephroloop.archive.client import Document
from nephroloop.archive.folder_settings import add_settings
from nephroloop.archive.model_registry import ModelRegistry, current_model_id
from nephroloop.archive.store import ArchiveStore
from nephroloop.errors import InputError
from nephroloop.models import cuda
from nephroloop.options.segmenting import ScoreOptions, SegmentOptions
from nephroloop.progress import Progress
from nephroloop.segmentation.segmenter import Segmenter
from nephroloop.workflows.models import fetch_model
from nephroloop.workflows.report import ScoredSlide
from nephroloop.workflows.segment import propose, save_proposals

logger = logging.getLogger(__name__)


class ItemSegmenter:
    def __init__(
        self,
        registry: ModelRegistry,
        folder: Document,
        options: SegmentOptions,
        extra_layers: Sequence[str],
    ) -> None:
        """The models in `options` are ids of files in the archive."""
        self._archive, self._folder, self._has_settings = registry.archive, folder, False
        model = fetch_model(registry, str(options.model) if options.model else None)
        coarse = fetch_model(registry, str(options.coarse_model)) if options.coarse_model else None
        layers = [*(options.layers or (m.card.name for m in model.select(None))), *extra_layers]
        chosen = replace(options, model=model, layers=layers, coarse_model=coarse)
        self._segmenter = Segmenter(**vars(chosen))
        is_starter = not (options.model or current_model_id(folder))
        model_id = None if is_starter else model.card.id
        self._run = metadata.run_record(model_id, __version__, options.layers)
        self._run["device"] = self._segmenter.device
        if options.device == "auto" and (reason := cuda.obstacle()):
            self._run["no_gpu_because"] = reason

    def segment(
        self, store: ArchiveStore, region: Sequence[float] | None, progress: Progress
    ) -> ScoredSlide:
        proposals = propose(store, self._segmenter, ScoreOptions(), region, progress)
        with store.writing():
            self._add_folder_settings()
            scored = save_proposals(store, proposals, ScoreOptions(), with_report=False)
            if all(layer.origin and layer.origin.region is None for layer in proposals):
                store.save_metadata({metadata.RUN_KEY: self._run})
        return scored

    def _add_folder_settings(self) -> None:
        """The viewer's classes and keys, and the folder's score columns."""
        if not self._has_settings:
            self._has_settings = True
            try:
                add_settings(self._archive, self._folder)
            except InputError as error:
                logger.warning("%s", error)
