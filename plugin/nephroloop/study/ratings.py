"""Each rater's figure for each case: from a table, or from their outlines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from shapely import Geometry

from nephroloop.annotations.counting import painted
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Layer, union_of
from nephroloop.annotations.vocabulary import CORTEX, GLOMERULI, IFTA, SCLEROTIC
from nephroloop.errors import InputError, TableError
from nephroloop.measures.biopsy import Biopsy
from nephroloop.slides.slide import Slide
from nephroloop.tables.cells import is_missing, is_numeric, numbers
from nephroloop.tables.ids import BIOPSY, PATIENT, SLIDE
from nephroloop.tables.reading import Table, column_key

MODEL = "model"
_MODEL_NAMES = (MODEL, "nephroloop", "cnn", "ai")
_SUMMARIES = (
    "mean", "average", "avg", "median", "total", "totals", "sum", "sd", "std", "stdev", "stddev",
    "standarddeviation", "min", "max",
)  # fmt: skip


@dataclass
class Ratings:
    measure: str
    raters: list[str]
    cases: dict[str, list] = field(default_factory=dict)
    """Only those that every rater rated: numbers, or else names of categories."""
    left_out: list[str] = field(default_factory=list)
    overlaps: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    """For two raters, the areas (2, 2) that each outlined or did not."""

    @property
    def model(self) -> str | None:
        return next((name for name in self.raters if column_key(name) in _MODEL_NAMES), None)

    def add(self, case: str, values: Sequence[object]) -> None:
        if absent := [name for name, v in zip(self.raters, values, strict=True) if v is None]:
            self.left_out.append(f"{case}: no figure from {', '.join(absent)}")
        else:
            self.cases[case] = list(values)


def ratings_in(table: Table) -> Ratings:
    """A row for each case and a column for each rater. The first column names the case."""
    is_indexed = not table.header[0] and table.find(*BIOPSY, *SLIDE, *PATIENT, "id") == 1
    first, columns = int(is_indexed), _rater_columns(table, int(is_indexed))
    names = [table.header[column] for column in columns]
    if twice := [name for name, count in Counter(names).items() if count > 1 or not name]:
        raise TableError(table.name, f"has a rater's column named {twice[0]!r}. Name each once.")
    ratings, ids = Ratings("rating", names), table.texts(first)
    ratings.left_out += [
        f"the column {title!r}: not a rater"
        for title in table.header[first + 1 :]
        if title not in names
    ]
    cases = {
        row: case
        for row, case in ids.items()
        if column_key(case) not in _SUMMARIES and (case or not any(ids.values()))
    }
    ratings.left_out += [
        f"row {row}: a summary, not a case" for row in table.rows if row not in cases
    ]
    if any(is_numeric(table, column) for column in columns):
        values: list[dict] = [numbers(table, column) for column in columns]
    else:
        texts = (table.texts(column).items() for column in columns)
        values = [
            {row: text.casefold() for row, text in own if not is_missing(text)} for own in texts
        ]
    seen: set[str] = set()
    for row, case in cases.items():
        if (case := case or f"row {row}") in seen:
            raise TableError(
                table.cell(row, first), f"names {case!r} again. Give each case one row."
            )
        seen.add(case)
        ratings.add(case, [own.get(row) for own in values])
    return ratings


def _rater_columns(table: Table, first: int) -> list[int]:
    """Not those that are empty, that sum up the others, or that are remarks beside numbers."""
    texts = {
        column: [text for text in table.texts(column).values() if not is_missing(text)]
        for column in range(first + 1, len(table.header))
        if column_key(table.header[column]) not in _SUMMARIES
    }
    numeric = [column for column in texts if is_numeric(table, column)]
    return [
        column
        for column, own in texts.items()
        if own and (len(numeric) < 2 or any(text[0].isdigit() for text in own) or column in numeric)
    ]


def ratings_of(
    layer: str, slides: Iterable[tuple[Slide, Mapping[str, Sequence[Layer]]]]
) -> Ratings:
    """From each slide's layers by rater. A rater who has that layer has finished it."""
    figures: dict[str, dict[str, float | None]] = {}
    overlaps: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((2, 2)))
    for slide, by_rater in slides:
        biopsies = {name: Biopsy(slide, layers) for name, layers in sorted(by_rater.items())}
        # One cortex for all, so that only the layer in question is compared.
        in_turn = (biopsies[name] for name in sorted(biopsies, key=lambda name: name == MODEL))
        shared = next((own for own in in_turn if layer == IFTA and own.layer(CORTEX)), None)
        domain = shared.cortex if shared else Biopsy(slide, []).tissue
        areas = {
            name: solid(domain & _marked(own))
            for name, biopsy in biopsies.items()
            if (own := biopsy.layer(layer))
        }
        figures[slide.name] = {
            name: _sclerosis(biopsies[name])
            if layer == GLOMERULI
            else 100 * area.area / domain.area
            for name, area in areas.items()
            if domain.area
        }
        for (first, own), (second, theirs) in combinations(areas.items(), 2):
            both = (own & theirs).area
            cells = [
                [domain.area - own.area - theirs.area + both, theirs.area - both],
                [own.area - both, both],
            ]
            overlaps[first, second] += np.clip(cells, 0, None) * slide.um_per_px**2
    rated = Counter(name for own in figures.values() for name in own)
    if not rated:
        raise InputError("No slide", f"has anyone's outlines of {layer}.")
    most = max((count for name, count in rated.items() if name != MODEL), default=0)
    raters = sorted(name for name, count in rated.items() if 2 * count >= most)
    measure = "glomerulosclerosis (%)" if layer == GLOMERULI else f"{layer} (% of the area)"
    ratings = Ratings(measure, raters, overlaps=dict(overlaps))
    ratings.left_out += [
        f"{n}: only {count} of {most} slides" for n, count in rated.items() if n not in raters
    ]
    for case, own_figures in figures.items():
        ratings.add(case, [own_figures.get(name) for name in raters])
    return ratings


def _marked(layer: Layer) -> Geometry:
    return painted(layer)["cortex"] if layer.name == CORTEX else union_of(layer.objects)


def _sclerosis(biopsy: Biopsy) -> float | None:
    groups = [shape.group for shape in biopsy.glomeruli]
    return 100 * groups.count(SCLEROTIC) / len(groups) if groups else None
