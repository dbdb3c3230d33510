"""The layers and classes that we know by name, their colours, and other tools' names for them."""

import re
import zlib
from dataclasses import dataclass

from nephroloop.options.choices import LAYERS

GLOMERULI, CORTEX, IFTA, COMPONENTS, TUBULES = LAYERS
GLOMERULUS = "glomerulus"
SCLEROTIC = "sclerotic glomerulus"
SEGMENTALLY_SCLEROTIC = "segmentally sclerotic glomerulus"
ABNORMAL_TUBULES = ("atrophic tubule", "tubulitis", "degenerated tubule")
REVIEWED = "reviewed"
IGNORE = "ignore"
MARKS = (REVIEWED, IGNORE)

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class AnnotationClass:
    name: str
    layer: str | None
    colour: Colour
    hotkey: str | None = None
    aliases: tuple[str, ...] = ()


# The viewer keeps a, b, c, e, i, l, m, o, p, q, r, s, w and the digits for itself.
GROUPS = (
    AnnotationClass(GLOMERULUS, GLOMERULI, (255, 221, 0), "g",
          ("gloms", "glomeruli", "non globally sclerotic glomeruli", "normal glomerulus")),
    AnnotationClass(SCLEROTIC, GLOMERULI, (230, 0, 0), "x",
          ("sclerotic glomeruli", "globally sclerotic glomeruli", "globally sclerotic glomerulus",
           "sclerosed glomerulus", "glomerulus: sclerotic")),
    AnnotationClass(SEGMENTALLY_SCLEROTIC, GLOMERULI, (255, 140, 0), "z"),
    AnnotationClass("ifta", IFTA, (0, 170, 60), "f"),
    AnnotationClass("cortex", CORTEX, (0, 130, 255), "k"),
    AnnotationClass("medulla", CORTEX, (140, 100, 50), "d"),
    AnnotationClass("tubule", TUBULES, (0, 190, 200), "t", ("tubules",)),
    AnnotationClass("proximal tubule", TUBULES, (70, 130, 230)),
    AnnotationClass("distal tubule", TUBULES, (120, 210, 130)),
    AnnotationClass("atrophic tubule", TUBULES, (255, 120, 0), "j"),
    AnnotationClass("tubulitis", TUBULES, (255, 0, 160)),
    AnnotationClass("degenerated tubule", TUBULES, (150, 90, 20)),
    AnnotationClass("artery", TUBULES, (160, 0, 30), "y", ("arteries/arterioles",)),
    AnnotationClass("bowman space", COMPONENTS, (150, 220, 255), None, ("bowman's space",)),
    AnnotationClass("tuft", COMPONENTS, (40, 90, 255), "u"),
    AnnotationClass("crescent", COMPONENTS, (0, 200, 120), "h"),
    AnnotationClass("cellular crescent", COMPONENTS, (0, 230, 200)),
    AnnotationClass("fibrocellular crescent", COMPONENTS, (110, 200, 0)),
    AnnotationClass("fibrous crescent", COMPONENTS, (0, 120, 70)),
    AnnotationClass("sclerosis", COMPONENTS, (255, 70, 70)),
    AnnotationClass(REVIEWED, None, (0, 255, 255), "v"),
    AnnotationClass(IGNORE, None, (110, 110, 110), "n"),
)  # fmt: skip
_BY_NAME = {name: group for group in GROUPS for name in (group.name, *group.aliases)}


def name_key(name: str) -> str:
    """What is left of a name without its case and its choice of spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def class_name(name: str) -> str:
    """The name that we write for a class, however it was spelled."""
    key = name_key(name)
    return _BY_NAME[key].name if key in _BY_NAME else key


def layer_name(name: str) -> str:
    """The name that we write for a layer. A lab's own layer keeps its spelling."""
    known = {name_key(group.layer): group.layer for group in GROUPS if group.layer}
    known |= dict.fromkeys(("components", "glomerularcomponents"), COMPONENTS)
    return known.get(name_key(name), name.strip())


def layer_of(group: str) -> str | None:
    return _BY_NAME[group].layer if group in _BY_NAME else None


def classes_of(layer: str) -> tuple[str, ...]:
    return tuple(group.name for group in GROUPS if group.layer == layer)


def is_glomerulus(group: str) -> bool:
    """A lab's own kind, such as "crescentic glomerulus", is still a glomerulus."""
    return "glomerul" in group


def colour_of(group: str) -> Colour:
    """A class of a lab's own gets a colour that follows from its name."""
    if group in _BY_NAME:
        return _BY_NAME[group].colour
    red, green, blue, _ = zlib.crc32(group.encode()).to_bytes(4)
    return red, green, blue
