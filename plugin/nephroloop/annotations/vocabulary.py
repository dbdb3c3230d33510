"""The layers and classes that we know by name, their colours, and other tools' names for them."""

import re
import zlib
from dataclasses import dataclass

GLOMERULI = "Glomeruli"
GLOMERULUS = "glomerulus"
SCLEROTIC = "sclerotic glomerulus"
SEGMENTALLY_SCLEROTIC = "segmentally sclerotic glomerulus"
REVIEWED = "reviewed"
IGNORE = "ignore"
MARKS = (REVIEWED, IGNORE)

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Group:
    name: str
    layer: str | None
    colour: Colour
    hotkey: str | None = None
    aliases: tuple[str, ...] = ()


# The viewer keeps a, b, c, e, i, l, m, o, p, q, r, s, w and the digits for itself.
GROUPS = (
    Group(GLOMERULUS, GLOMERULI, (255, 221, 0), "g",
          ("gloms", "glomeruli", "non globally sclerotic glomeruli")),
    Group(SCLEROTIC, GLOMERULI, (230, 0, 0), "x",
          ("sclerotic glomeruli", "globally sclerotic glomeruli", "globally sclerotic glomerulus")),
    Group(SEGMENTALLY_SCLEROTIC, GLOMERULI, (255, 140, 0), "z"),
    Group("ifta", "IFTA", (0, 170, 60), "f"),
    Group("cortex", "Cortex", (0, 130, 255), "k"),
    Group("medulla", "Cortex", (140, 100, 50), "d"),
    Group("tubule", "Tubules", (0, 190, 200), "t", ("tubules",)),
    Group("proximal tubule", "Tubules", (70, 130, 230)),
    Group("distal tubule", "Tubules", (120, 210, 130)),
    Group("atrophic tubule", "Tubules", (255, 120, 0)),
    Group("tubulitis", "Tubules", (255, 0, 160)),
    Group("degenerated tubule", "Tubules", (150, 90, 20)),
    Group("artery", "Tubules", (160, 0, 30), "y", ("arteries/arterioles",)),
    Group("bowman space", "Glomerular components", (150, 220, 255)),
    Group("tuft", "Glomerular components", (40, 90, 255)),
    Group("crescent", "Glomerular components", (0, 200, 120)),
    Group("sclerosis", "Glomerular components", (255, 70, 70)),
    Group(REVIEWED, None, (0, 255, 255), "v"),
    Group(IGNORE, None, (110, 110, 110), "n"),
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
    return known.get(name_key(name), name.strip())


def layer_of(group: str) -> str | None:
    return _BY_NAME[group].layer if group in _BY_NAME else None


def classes_of(layer: str) -> tuple[str, ...]:
    return tuple(group.name for group in GROUPS if group.layer == layer)


def colour_of(group: str) -> Colour:
    """A class of a lab's own gets a colour that follows from its name."""
    if group in _BY_NAME:
        return _BY_NAME[group].colour
    red, green, blue, _ = zlib.crc32(group.encode()).to_bytes(4)
    return red, green, blue
