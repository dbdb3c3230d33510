"""The layers and the tree of classes, with their colours and other tools' names for them.

What a class means for a score comes from its place in the tree, and never from a part of its name.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from nephroloop.options.choices import LAYERS

GLOMERULI, CORTEX, IFTA, COMPONENTS, TUBULES, ARTERIES, ARTERIAL_COMPONENTS = LAYERS
ARTEFACTS, INFLAMMATION = UNLEARNED_LAYERS = "Artefacts", "Inflammation"
"""Rules make these, so Retrain passes them by."""
COUNTABLE_LAYERS = (GLOMERULI, TUBULES, ARTERIES)
IMPORTED = "Imported"
"""The layer of imported shapes whose class is in no other."""
GLOMERULUS = "glomerulus"
SCLEROTIC = "sclerotic glomerulus"
SEGMENTALLY_SCLEROTIC = "segmentally sclerotic glomerulus"
CRESCENT_OF = {
    f"{glomerulus} with {name}": kind
    for glomerulus in (GLOMERULUS, SEGMENTALLY_SCLEROTIC)
    for name, kind in (
        ("crescent", "untyped"),
        ("active crescent", "active"),
        ("fibrous crescent", "fibrous"),
    )
}
"""The glomeruli whose class records a crescent. An active one is cellular or fibrocellular."""
ATROPHIC = "atrophic tubule"
WITH_CAST, ATROPHIC_WITH_CAST = "tubule with cast", "atrophic tubule with cast"
NORMAL_TUBULES = ("proximal tubule", "distal tubule")
ABNORMAL_TUBULES = (ATROPHIC, "tubulitis", "degenerated tubule")
ARTERY, ARTERIOLE = VESSELS = "artery", "arteriole"
ARTERIOSCLEROTIC = "arteriosclerotic artery"
LUMEN, INTIMA = "arterial lumen", "intima"
MERGED_TUBULES = {
    **dict.fromkeys((*NORMAL_TUBULES, WITH_CAST), "normal tubule"),
    **dict.fromkeys((*ABNORMAL_TUBULES, ATROPHIC_WITH_CAST), "abnormal tubule"),
}
"""With glomeruli, arteries and the interstitium, the five classes of Hara et al. 2022."""
ARTEFACT = "artefact"
NUCLEI_BANDS = {
    f"{least} {'or more' if least == 8000 else f'to {least + 2000}'} nuclei per mm2": least
    for least in (2000, 4000, 6000, 8000)
}
"""The classes of the heat map, each with its least density."""
REVIEWED = "reviewed"
IGNORE = "ignore"
MARKS = (REVIEWED, IGNORE)
NO_CLASS = ("", "default")
OTHER = "other"
"""The root of the classes that no score needs. In one of our layers they are background."""
BACKGROUND = "background"
SUBCLASS = " > "
"""Puts a lab's own class in the tree, as in "glomerulus > crescentic"."""

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class AnnotationClass:
    name: str
    layer: str | None
    colour: Colour
    hotkey: str | None = None
    aliases: tuple[str, ...] = ()
    parent: str | None = None


_CRESCENT_COLOURS = {"untyped": (170, 110, 255), "active": (255, 0, 220), "fibrous": (110, 40, 190)}
_HEAT = (255, 235, 100), (255, 160, 40), (230, 50, 20), (120, 0, 50)
# The viewer keeps a, b, c, e, i, l, m, o, p, q, r, s, w and the digits for itself.
CLASSES = (
    AnnotationClass(GLOMERULUS, GLOMERULI, (255, 221, 0), "g",
          ("gloms", "glomeruli", "non globally sclerotic glomeruli", "normal glomerulus")),
    AnnotationClass(SCLEROTIC, GLOMERULI, (230, 0, 0), "x",
          ("sclerotic glomeruli", "globally sclerotic glomeruli", "globally sclerotic glomerulus",
           "sclerosed glomerulus", "glomerulus: sclerotic"), GLOMERULUS),
    AnnotationClass(SEGMENTALLY_SCLEROTIC, GLOMERULI, (255, 140, 0), "z", parent=GLOMERULUS),
    *(AnnotationClass(name, GLOMERULI, _CRESCENT_COLOURS[kind], parent=name.partition(" with ")[0])
      for name, kind in CRESCENT_OF.items()),
    AnnotationClass("ifta", IFTA, (0, 170, 60), "f"),
    AnnotationClass("cortex", CORTEX, (0, 130, 255), "k"),
    AnnotationClass("medulla", CORTEX, (140, 100, 50), "d"),
    AnnotationClass("tubule", TUBULES, (0, 190, 200), "t", ("tubules",)),
    AnnotationClass("proximal tubule", TUBULES, (70, 130, 230), parent="tubule"),
    AnnotationClass("distal tubule", TUBULES, (120, 210, 130), parent="tubule"),
    AnnotationClass(ATROPHIC, TUBULES, (255, 120, 0), "j", parent="tubule"),
    AnnotationClass("tubulitis", TUBULES, (255, 0, 160), parent="tubule"),
    AnnotationClass("degenerated tubule", TUBULES, (150, 90, 20), parent="tubule"),
    AnnotationClass(WITH_CAST, TUBULES, (150, 60, 220), parent="tubule"),
    AnnotationClass(ATROPHIC_WITH_CAST, TUBULES, (200, 60, 0), parent=ATROPHIC),
    AnnotationClass("bowman space", COMPONENTS, (150, 220, 255), None, ("bowman's space",)),
    AnnotationClass("tuft", COMPONENTS, (40, 90, 255), "u"),
    AnnotationClass("crescent", COMPONENTS, (0, 200, 120), "h"),
    AnnotationClass("cellular crescent", COMPONENTS, (0, 230, 200), parent="crescent"),
    AnnotationClass("fibrocellular crescent", COMPONENTS, (110, 200, 0), parent="crescent"),
    AnnotationClass("fibrous crescent", COMPONENTS, (0, 120, 70), parent="crescent"),
    AnnotationClass("sclerosis", COMPONENTS, (255, 70, 70)),
    AnnotationClass(ARTERY, ARTERIES, (0, 60, 255), "y", ("arteries/arterioles",)),
    AnnotationClass(ARTERIOLE, ARTERIES, (0, 200, 255)),
    AnnotationClass(ARTERIOSCLEROTIC, ARTERIES, (20, 0, 110), parent=ARTERY),
    AnnotationClass(LUMEN, ARTERIAL_COMPONENTS, (0, 150, 130)),
    AnnotationClass(INTIMA, ARTERIAL_COMPONENTS, (170, 255, 0)),
    AnnotationClass(ARTEFACT, ARTEFACTS, (70, 70, 70), None,
          ("artefacts", "artifact", "artifacts")),
    AnnotationClass("blur", ARTEFACTS, (130, 130, 190), None, ("out of focus",), ARTEFACT),
    AnnotationClass("fold", ARTEFACTS, (190, 130, 0), None, ("folds", "tissue fold"), ARTEFACT),
    AnnotationClass("blood", ARTEFACTS, (90, 0, 0), parent=ARTEFACT),
    AnnotationClass("pen", ARTEFACTS, (0, 110, 110), None, ("pen mark",), ARTEFACT),
    *(AnnotationClass(name, INFLAMMATION, colour)
      for name, colour in zip(NUCLEI_BANDS, _HEAT, strict=True)),
    AnnotationClass(REVIEWED, None, (0, 255, 255), "v"),
    AnnotationClass(IGNORE, None, (110, 110, 110), "n"),
)  # fmt: skip
_BY_NAME = {name: group for group in CLASSES for name in (group.name, *group.aliases)}
_PARENTS = {group.name: group.parent for group in CLASSES} | dict.fromkeys(
    ("not a glomerulus", BACKGROUND, "tissue", "region", "vein", "arteriosclerosis",
     "intimal fibrosis"),
    OTHER,
) | {OTHER: None}  # fmt: skip
_per_name = lru_cache(4096)


def name_key(name: str) -> str:
    """What is left of a name without its case and its choice of spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


@_per_name
def class_name(name: str) -> str:
    """The name that we write for a class, however it was spelled."""
    key = name_key(name)
    return _BY_NAME[key].name if key in _BY_NAME else key


def layer_name(name: str) -> str:
    """The name that we write for a layer. A lab's own layer keeps its spelling."""
    known = {name_key(group.layer): group.layer for group in CLASSES if group.layer}
    known |= dict.fromkeys(("components", "glomerularcomponents"), COMPONENTS)
    return known.get(name_key(name), name.strip())


@_per_name
def base_class(group: str) -> str:
    """The class of ours that a lab's own subclass is under. Any other name is returned as it is."""
    parent, _, own = group.partition(SUBCLASS)
    is_a_measure = own[:1].isdigit() and parent != OTHER  # As in "sclerosis > 50%".
    return parent if parent in _PARENTS and not is_a_measure else group


@_per_name
def lineage(group: str) -> tuple[str, ...]:
    """The class, then each class that it is a kind of."""
    base = base_class(group)
    parent = _PARENTS.get(group) if base == group else base
    return (group, *lineage(parent)) if parent else (group,)


def is_a(group: str, ancestor: str) -> bool:
    return ancestor in lineage(group)


def is_unmapped(group: str) -> bool:
    """Nobody has said what this name means."""
    return base_class(group) not in _PARENTS


@_per_name
def layer_of(group: str) -> str | None:
    known = _BY_NAME.get(base_class(group))
    return known.layer if known else None


def may_hold(layer: str, group: str) -> bool:
    """Vessels were classes of Tubules up to version 0.3, and a lab's model may put them there."""
    return layer_of(group) in (None, layer) or (layer, layer_of(group)) == (TUBULES, ARTERIES)


def classes_of(layer: str) -> tuple[str, ...]:
    return tuple(group.name for group in CLASSES if group.layer == layer)


def mask_classes_of(layer: str, first: Sequence[str] = ()) -> tuple[str, ...]:
    """What a plain mask's values stand for, from 1: `first`, and then the layer's other classes.

    Crescents and casts have no value, so a mask that numbers its objects is not read as lesions.
    """
    unnumbered = (*CRESCENT_OF, WITH_CAST, ATROPHIC_WITH_CAST)
    usual = classes_of(layer) + VESSELS * (layer == TUBULES)  # See `may_hold`.
    return tuple(c for c in dict.fromkeys((*first, *usual)) if c not in unnumbered)


def colour_of(group: str) -> Colour:
    """A class of a lab's own gets a colour that follows from its name."""
    if group in _BY_NAME:
        return _BY_NAME[group].colour
    red, green, blue, _ = zlib.crc32(group.encode()).to_bytes(4)
    return red, green, blue
