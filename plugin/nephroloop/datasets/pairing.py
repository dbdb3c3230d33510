"""Pair label files with slides by name."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from nephroloop.annotations.formats.files import LABEL_SUFFIXES
from nephroloop.options.choices import LAYERS
from nephroloop.slides.files import SLIDE_SUFFIXES

# As in x.svs.IFTA.mask.png: a mask holds one layer.
_LAYER_WORDS = {"." + name.replace(" ", "").casefold() for name in LAYERS}


@dataclass(frozen=True)
class Pairing:
    labels_of: dict[str, list[str]]
    """For every slide, even one with none."""
    unpaired: dict[str, str]
    """Label files, each with the reason."""


def is_label_file(name: str) -> bool:
    return name.casefold().endswith(LABEL_SUFFIXES) and not name.startswith(".")


def is_slide_file(name: str) -> bool:
    is_hidden = name.startswith(".")
    return name.casefold().endswith(SLIDE_SUFFIXES) and not (is_label_file(name) or is_hidden)


def pair_by_name(slides: Iterable[str], labels: Iterable[str]) -> Pairing:
    """`x.xml` and `x.svs.xml` both belong to `x.svs`, in any case. No name is cut at a dot."""
    labels_of: dict[str, list[str]] = {slide: [] for slide in slides}
    by_name, by_stem = defaultdict(list), defaultdict(list)
    for slide in labels_of:
        by_name[_key(slide)].append(slide)
        stem = _key(PurePath(slide).stem)
        for key in {stem, stem.removesuffix(".ome")}:
            by_stem[key].append(slide)
    unpaired = {}
    for label in labels:
        suffix = next(suffix for suffix in LABEL_SUFFIXES if _key(label).endswith(suffix))
        key = _key(label).removesuffix(suffix)
        if key not in by_name and key not in by_stem and PurePath(key).suffix in _LAYER_WORDS:
            key = PurePath(key).stem
        owners = by_name.get(key) or by_stem.get(key, [])
        if len(owners) == 1:
            labels_of[owners[0]].append(label)
        elif owners:
            unpaired[label] = f"could be of {' or '.join(owners)}. Name it {owners[0]}{suffix}"
        else:
            unpaired[label] = "has no slide of that name"
    return Pairing(labels_of, unpaired)


def slide_of_labels(labels: Path) -> Path | None:
    """The slide in a label file's folder that it pairs with."""
    slides = filter(is_slide_file, (path.name for path in labels.parent.iterdir()))
    pairing = pair_by_name(slides, filter(is_label_file, [labels.name]))
    return next((labels.with_name(name) for name, own in pairing.labels_of.items() if own), None)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
