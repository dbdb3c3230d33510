"""A case is one biopsy of one patient, with its slides in several stains."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nephroloop.options.choices import UNSET
from nephroloop.scoring.case_figures import (
    EVERY_GRADE,
    STAIN_ORDER,
    CaseFigure,
    case_figure,
    figure_of,
)
from nephroloop.scoring.cohort import DONE, CohortSlide, with_metadata
from nephroloop.scoring.collagen import disagreement
from nephroloop.scoring.score_labels import GRADES, LABELS
from nephroloop.tables.ids import case_keys

_UNNAMED = "These slides name no biopsy, and are taken for one because they have one patient"


@dataclass(frozen=True)
class Case:
    slides: Sequence[CohortSlide]

    @property
    def biopsy(self) -> str:
        return self.slides[0].biopsy

    @property
    def patient(self) -> str:
        return next((slide.patient for slide in self.slides if slide.patient), "")

    @property
    def title(self) -> str:
        ids = {"biopsy": self.biopsy, "patient": self.patient}
        text = ", ".join(f"{kind} {own}" for kind, own in ids.items() if own)
        return text[:1].upper() + text[1:] or self.slides[0].name

    @property
    def specimen(self) -> str:
        given = (slide.scores.get("specimen") or UNSET for slide in self.slides)
        return next((own for own in given if own != UNSET), UNSET)

    @property
    def metadata(self) -> dict[str, Any]:
        """The user's own columns, where its slides have one value between them."""
        values: dict[str, list[Any]] = defaultdict(list)
        for title, value in (pair for slide in self.slides for pair in slide.metadata.items()):
            values[title] += [value] * (value not in (None, "", *values[title]))
        return {title: own[0] for title, own in values.items() if len(own) == 1}

    def shows(self, figure: str) -> bool:
        """False for a grade that is meant for another kind of specimen."""
        return figure not in EVERY_GRADE or figure in GRADES[self.specimen]

    def figures(self) -> dict[str, CaseFigure]:
        """By column. An interval is of one slide's count, so the case has none."""
        rows = [slide.scores for slide in self.slides]
        return {
            column: case_figure(column, rows)
            for column in dict.fromkeys(column for row in rows for column in row)
            if (name := figure_of(column)) and not name.endswith("_interval")
            if not column.endswith("_status")
        }

    def flags(self, figures: dict[str, CaseFigure]) -> list[str]:
        """Disagreement, missing slides, and the flags of the slides that `figures` are from."""
        apart = {
            name: f"The slides disagree on {LABELS[name][0]}: it {figure.disagreement}"
            for column, figure in figures.items()
            if figure.disagreement and (name := figure_of(column)) in LABELS and self.shows(name)
        }
        flags = [*apart.values(), *[_UNNAMED] * (len(self.slides) > 1 and not self.biopsy)]
        collagen, ifta = (
            figures.get(f"{name}_percent", CaseFigure()) for name in ("collagen", "ifta")
        )
        if collagen.sources != ifta.sources:  # One slide that has both has its own flag.
            flags += filter(None, [disagreement(collagen.value, ifta.value)])
        used = {place for figure in figures.values() for place in figure.sources}
        for place, slide in enumerate(self.slides):
            if slide.result != DONE:
                flags.append(f"{slide.name}: {slide.result}")
            elif place in used and slide.scores["flags"]:
                flags.append(f"{slide.name}: {slide.scores['flags']}")
        return flags

    def stain_of(self, figure: CaseFigure) -> str:
        return self.slides[figure.sources[0]].stain if figure.sources else ""

    def row(self) -> dict[str, Any]:
        """Each figure has its status and its stain after its last column."""
        figures, cells = self.figures(), defaultdict[str, dict[str, Any]](dict)
        row = {
            "biopsy": self.biopsy,
            "patient": self.patient,
            "slides": "; ".join(slide.name for slide in self.slides),
            "stains": "; ".join(slide.stain for slide in self.slides),
            "specimen": self.specimen,
            "flags": ". ".join(self.flags(figures)),
        }
        for column, figure in figures.items():
            cells[figure_of(column)][column] = figure.value
        for name, own in cells.items():
            first = max((figures[column] for column in own), key=lambda f: bool(f.sources))
            row |= own | {f"{name}_status": first.status, f"{name}_stain": self.stain_of(first)}
        return row


def group_cases(slides: Sequence[CohortSlide]) -> list[Case]:
    groups: dict[object, list[CohortSlide]] = defaultdict(list)
    for slide, key in zip(slides, case_keys([(s.patient, s.biopsy) for s in slides]), strict=True):
        groups[key].append(slide)
    return [Case(sorted(own, key=_place)) for own in groups.values()]


def case_table(cases: Sequence[Case]) -> list[dict[str, Any]]:
    return with_metadata([case.row() for case in cases], [case.metadata for case in cases])


def _place(slide: CohortSlide) -> int:
    return (*STAIN_ORDER, slide.stain).index(slide.stain)
