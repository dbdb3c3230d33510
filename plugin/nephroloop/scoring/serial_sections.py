"""Serial sections: which pieces of tissue are one level, and which repeat another."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations, compress
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import polygons_in, rasterise, tissue_outline
from nephroloop.errors import OptionError
from nephroloop.options.choices import AUTO, ONE_LEVEL
from nephroloop.options.cores import usable_cores
from nephroloop.scoring.section_matching import PieceTexture, are_one_core
from nephroloop.slides.box import Box
from nephroloop.slides.resampling import reduced
from nephroloop.slides.slide import Slide
from nephroloop.slides.tissue import USUAL_UM_PER_PX

_MOST_COMPARED, _MOST_THREADS = 40, 4
_ROW_UM = 500
# The fragments of a broken core add up to about as much as the whole one on another level.
_FRAGMENTS_AREA = 1.3
_COMPARED: WeakKeyDictionary[Slide, Future] = WeakKeyDictionary()


@dataclass(frozen=True)
class Levels:
    pieces: tuple[Polygon, ...]
    """In reading order. The report numbers them from 1."""
    of_piece: tuple[int, ...]
    """Each piece's level, from 0."""
    is_given: bool

    @property
    def count(self) -> int:
        return len(set(self.of_piece))

    def pieces_of(self, outlines: Sequence[Geometry]) -> np.ndarray:
        """The index of the piece that each outline lies on, or else is nearest to."""
        centres = shapely.centroid(np.array(outlines, object))
        indices = np.full(len(centres), -1)
        for index, piece in enumerate(self.pieces):
            shapely.prepare(piece)
            indices[shapely.intersects(piece, centres)] = index
        if (outside := indices < 0).any():
            indices[outside] = shapely.STRtree(self.pieces).nearest(centres[outside])
        return indices

    def count_by_level(self, outlines: Sequence[Geometry]) -> np.ndarray:
        """How many of the outlines are on each level."""
        return np.bincount(np.take(self.of_piece, self.pieces_of(outlines)), minlength=self.count)

    def areas_by_piece(self, area: Geometry) -> np.ndarray:
        """How much of an area that lies within the tissue is on each piece, in square pixels."""
        parts = np.array(polygons_in(area), object)
        owners = self.pieces_of(shapely.point_on_surface(parts))
        return np.bincount(owners, shapely.area(parts), len(self.pieces))

    def __str__(self) -> str:
        """As the option takes it: "1,2; 3,4"."""
        numbers = [np.flatnonzero(np.equal(self.of_piece, n)) + 1 for n in range(self.count)]
        return "; ".join(",".join(map(str, level)) for level in numbers)


def compare_pieces(slide: Slide) -> Future[set[tuple[int, int]]]:
    """Call it before segmenting a slide, and this slow part of scoring it runs meanwhile."""
    if slide not in _COMPARED:
        thread = ThreadPoolExecutor(1)
        _COMPARED[slide] = thread.submit(_repeats, slide, _pieces_of(slide))
        thread.shutdown(wait=False)
    return _COMPARED[slide]


def find_levels(slide: Slide, given: str | None = None) -> Levels:
    given = None if not given or given.strip().casefold() == AUTO else given
    pieces = _pieces_of(slide)
    levels = (
        _parse(given, len(pieces)) if given else _arrange(pieces, compare_pieces(slide).result())
    )
    placed = {
        index: number for number, level in enumerate(sorted(levels, key=min)) for index in level
    }
    known = list(placed)
    nearest = shapely.STRtree([pieces[index] for index in known])
    of_piece = [
        placed[index if index in placed else known[nearest.nearest(piece)]] if placed else 0
        for index, piece in enumerate(pieces)
    ]
    return Levels(tuple(pieces), tuple(of_piece), bool(given))


def _pieces_of(slide: Slide) -> list[Polygon]:
    row_px = _ROW_UM / slide.um_per_px
    pieces = polygons_in(tissue_outline(slide))
    return sorted(pieces, key=lambda piece: (piece.centroid.y // row_px, piece.centroid.x))


def _parse(text: str, count: int) -> list[list[int]]:
    """A piece that is not named joins the level nearest to it."""
    if text.strip().casefold() == ONE_LEVEL:
        return []
    levels = [level.replace(",", " ").split() for level in text.split(";")]
    named = [word for level in levels for word in level]
    if len(set(named)) < len(named) or not set(named) <= set(map(str, range(1, count + 1))):
        raise OptionError(
            "--levels",
            f"is {text!r}, and the slide's pieces are numbered 1 to {count}. Name each once, as in "
            f"'1,2; 3,4', or give '{ONE_LEVEL}' if no piece repeats another.",
        )
    return [[int(word) - 1 for word in level] for level in levels if level]


def _repeats(slide: Slide, pieces: Sequence[Polygon]) -> set[tuple[int, int]]:
    """The pairs of pieces that are sections of one core."""
    largest = sorted(np.argsort([-piece.area for piece in pieces])[:_MOST_COMPARED].tolist())
    sections = {index: _section(slide, pieces[index]) for index in largest if len(largest) > 1}
    pairs = list(combinations(sections, 2))
    with ThreadPoolExecutor(min(_MOST_THREADS, usable_cores())) as pool:
        found = pool.map(lambda pair: are_one_core(*(sections[i] for i in pair)), pairs)
        return set(compress(pairs, found))


def _section(slide: Slide, piece: Polygon) -> PieceTexture:
    tissue = slide.tissue
    step = tissue.um_per_px / slide.um_per_px
    box = Box(*(int(edge / step) for edge in piece.bounds)).grown(1)
    box = box.clipped(Box(0, 0, *tissue.mask.shape[::-1]))
    gray = cv2.cvtColor(tissue.overview[box.slices], cv2.COLOR_RGB2GRAY)
    planes = gray.astype(np.float32), rasterise([piece], box, step).view(np.uint8)
    factor = max(1, round(USUAL_UM_PER_PX / tissue.um_per_px))  # A small slide's overview is finer.
    return PieceTexture(*(reduced(plane, factor) for plane in planes))


def _arrange(pieces: Sequence[Polygon], repeats: set[tuple[int, int]]) -> list[list[int]]:
    """Put each core's sections on the levels, in their order along the slide."""
    if not repeats:
        return []
    centres = shapely.get_coordinates(shapely.centroid(pieces))
    steps = np.array([centres[second] - centres[first] for first, second in repeats])
    along = centres @ np.linalg.svd(steps)[2][0]
    cores = [_sections_of(core, pieces, repeats, along) for core in _connected(repeats)]
    levels, *others = sorted(cores, key=len, reverse=True)
    places = np.array([along[level].mean() for level in levels])
    for core in others:
        own = np.array([along[section].mean() for section in core])
        choices = (list(choice) for choice in combinations(range(len(levels)), len(core)))
        chosen = min(choices, key=lambda choice: np.abs(places[choice] - own).sum())
        for number, section in zip(chosen, core, strict=True):
            levels[number] = levels[number] + section
    return levels


def _connected(pairs: set[tuple[int, int]]) -> list[set[int]]:
    groups: list[set[int]] = []
    for pair in sorted(pairs):
        touched = [group for group in groups if group & set(pair)]
        groups = [group for group in groups if group not in touched] + [set(pair).union(*touched)]
    return groups


def _sections_of(
    core: set[int], pieces: Sequence[Polygon], repeats: set[tuple[int, int]], along: np.ndarray
) -> list[list[int]]:
    room = _FRAGMENTS_AREA * max(pieces[index].area for index in core)
    sections: list[list[int]] = []
    for index in sorted(core, key=lambda index: along[index]):
        last = sections[-1] if sections else []
        is_repeat = any((min(index, other), max(index, other)) in repeats for other in last)
        if last and not is_repeat and sum(pieces[i].area for i in (*last, index)) <= room:
            last.append(index)
        else:
            sections.append([index])
    return sections
