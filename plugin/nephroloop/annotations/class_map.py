"""A lab's own class names, and what each of them means.

The lab writes them once, as lines of `its name = our class`, in `nephroloop-classes.txt`. The
option `--classes` takes the same pairs.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize

from nephroloop.annotations.classes import (
    CLASSES,
    IMPORTED,
    MARKS,
    NO_CLASS,
    OTHER,
    SUBCLASS,
    class_name,
    is_a,
    is_unmapped,
    layer_of,
)
from nephroloop.annotations.formats.text import check_decoded, decoded
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.errors import LabelError
from nephroloop.options.choices import CLASS_MAP_FILE
from nephroloop.options.parameter import names

UNCLASSIFIED = "unclassified"
"""How a map names the shapes that have no class."""
# Unlike `AnnotationClass.aliases`, these leave a stored shape's name, and so its key, as it is.
_SYNONYMS = {
    "glom": "glomerulus",
    "non sclerotic glomerulus": "glomerulus",
    "nonsclerotic glomerulus": "glomerulus",
    "obsolescent glomerulus": "sclerotic glomerulus",
    "segmentally sclerotic glomeruli": "segmentally sclerotic glomerulus",
    "arteries": "artery",
    "arterioles": "arteriole",
}


@dataclass(frozen=True)
class ClassMap:
    pairs: Mapping[str, str] = field(default_factory=dict)
    """Our class for each of the lab's names. In a name, `*` matches any text."""
    order: tuple[str, ...] = ()
    """The names of a mask's values, or of ImageScope's unnamed layers, from 1."""

    @classmethod
    def parse(cls, source: str, entries: Iterable[str]) -> "ClassMap":
        """An entry is `name = class`, or a bare name, which joins the order."""
        pairs: dict[str, str] = {}
        order = []
        for entry in entries:
            name, equals, target = entry.rpartition("=")
            if not equals:
                order.append(class_name(entry))
                continue
            name, target = _spelled(name), _our_class(source, entry, target)
            if pairs.setdefault(name, target) != target:
                raise LabelError(source, f"gives {name!r} two classes. Keep one of them.")
        return cls(pairs, tuple(order))

    @classmethod
    def from_file(cls, source: str, content: bytes) -> "ClassMap":
        lines = [line.strip() for line in decoded(content).splitlines()]
        check_decoded(source, lines := [line for line in lines if line and not _is_comment(line)])
        found = cls.parse(source, lines)
        if found.order:
            raise LabelError(
                source, f"has the line {found.order[0]!r}. Write each as 'its name = our class'."
            )
        return found

    @classmethod
    def near(cls, folder: Path) -> "ClassMap":
        """The map in that folder, or else in the nearest folder above it that has one."""
        folder = folder.resolve()
        for path in (place / CLASS_MAP_FILE for place in (folder, *folder.parents)):
            if path.is_file():
                check_map_size(str(path), path.stat().st_size)
                return cls.from_file(str(path), path.read_bytes())
        return cls()

    @property
    def digest(self) -> str:
        """Kept with scores, which are out of date once it changes."""
        return hashlib.sha256(json.dumps(list(self.pairs.items())).encode()).hexdigest()[:16]

    def with_option(self, classes: Sequence[str] | Mapping[str, str]) -> "ClassMap":
        """This map, overruled by the option `--classes`."""
        if isinstance(classes, str):
            classes = names(classes)
        if isinstance(classes, Mapping):
            classes = [f"{name}={target}" for name, target in classes.items()]
        given = ClassMap.parse("--classes", classes)
        return ClassMap({**self.pairs, **given.pairs}, given.order)

    def class_of(self, name: str) -> str:
        """Our class for a name from `class_name`, or the name itself if nothing maps it."""
        spelled = UNCLASSIFIED if name in NO_CLASS else normalize("NFKC", name)
        target = self.pairs.get(spelled) or _usual_class(name)
        if is_unmapped(target) and name not in NO_CLASS:
            target = next((c for n, c in self.pairs.items() if fnmatchcase(spelled, n)), target)
        return f"{OTHER}{SUBCLASS}{spelled}" if target == OTHER != name else target

    def applied(self, shapes: Sequence[Shape], layer: str) -> tuple[Shape, ...]:
        """The shapes of a layer or annotation named `layer`, with our classes.

        A class that is in its own layer stays. So a lab that calls sclerotic glomeruli
        "sclerosis" still has the lesion of that name in Glomerular components.
        """
        groups = {shape.group for shape in shapes}
        if layer not in ("", IMPORTED):  # In the viewer, no class is an oversight or a program's.
            groups -= set(NO_CLASS)
        classes = {name: self.class_of(name) for name in groups if layer_of(name) != layer}
        if not (changed := {name: own for name, own in classes.items() if own != name}):
            return tuple(shapes)
        return tuple(
            replace(s, group=changed[s.group], drawn_as=s.group) if s.group in changed else s
            for s in shapes
        )


def check_map_size(source: str, size: int) -> None:
    if size > 1024**2:
        raise LabelError(source, "is over 1 MB, the limit for a map of class names.")


def with_mapped_names(layer: Layer) -> Layer:
    """The layer with its shapes renamed for good, so that a reader needs no map."""
    if all(shape.drawn_as is None for shape in layer.shapes):
        return layer
    return replace(layer, shapes=tuple(replace(shape, drawn_as=None) for shape in layer.shapes))


def how_to_map(name: str, example: str = "CLASS") -> str:
    """The cure for an unmapped name, for a message."""
    pair = f"{UNCLASSIFIED if name in NO_CLASS else name}={example}"
    return (
        f"To map a name, put the line '{pair}' in {CLASS_MAP_FILE}, in the labels' folder or above "
        f"it, or give --classes '{pair}'. After '=' comes a class such as glomerulus, sclerotic "
        f"glomerulus or ifta, or '{OTHER}' if no score needs it"
    )


def _is_comment(line: str) -> bool:
    """A mask's colour, as in `#ff0000 = glomerulus`, starts with # too."""
    return line.startswith("#") and ("=" not in line or line[1:2] in "# \t")


def _spelled(text: str) -> str:
    """An accent is one character on Windows, and may be two on a Mac."""
    return class_name(normalize("NFKC", text).strip().strip("\"'"))


def _our_class(source: str, entry: str, text: str) -> str:
    parent, _, own = text.strip().strip("\"'").partition(SUBCLASS.strip())
    group = _usual_class(class_name(parent)) + (SUBCLASS + class_name(own) if own.strip() else "")
    if is_unmapped(group):
        ours = ", ".join([*(own.name for own in CLASSES if own.layer), *MARKS, OTHER])
        raise LabelError(source, f"has {entry!r}. What follows '=' must be one of: {ours}.")
    return group


def _usual_class(name: str) -> str:
    """QuPath derives classes: "glomerulus: normal" is a "normal glomerulus"."""
    parent, colon, child = (class_name(part) for part in name.partition(":"))
    for spelled in (f"{child} {parent}", child) if colon else ():
        if is_a(group := _SYNONYMS.get(spelled) or class_name(spelled), parent) and layer_of(group):
            return group
    return _SYNONYMS.get(name, name)
