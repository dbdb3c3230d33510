"""A slide's scores. What cannot be trusted is not given, or says why it is provisional."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from nephroloop.annotations.corrections.review import as_reviewed
from nephroloop.annotations.slide_arguments import LayersLike, slide_arguments
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import ScoreOptions, SlideOptions, reviewed_layers
from nephroloop.plurals import counted
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.artefacts import artefact_flag, measure_artefacts
from nephroloop.scoring.bands import MARGINAL_GLOMERULI
from nephroloop.scoring.collagen import disagreement, measure_collagen
from nephroloop.scoring.glomerular import count_glomeruli, measure_components
from nephroloop.scoring.grades import grade
from nephroloop.scoring.inflammation import measure_inflammation
from nephroloop.scoring.score_builder import PROVISIONAL, ScoreBuilder
from nephroloop.scoring.tubulointerstitial import measure_cortex, measure_tubules
from nephroloop.scoring.uncounted import flags_of
from nephroloop.scoring.vascular import measure_vessels
from nephroloop.slides.files import SlideLike
from nephroloop.tables.rows import Rows

if TYPE_CHECKING:
    from pandas import DataFrame

Interval = tuple[float, float]


@dataclass(frozen=True)
class Scores:
    """A slide's scores and grades, each as an attribute, such as `ifta_percent`.

    A score that cannot be given is None. docs/reference/scores.md defines them all.
    """

    slide: str
    um_per_px: float
    scale_source: str
    stain: str
    stain_source: str
    whole_slide: bool
    specimen: str
    tissue_mm2: float
    levels: int
    level_pieces: str
    levels_given: bool
    models: dict[str, str]
    """The id of the model behind each layer that one proposed."""
    review: dict[str, str]
    flags: tuple[str, ...]

    glomeruli: int | None = None
    glomeruli_all_levels: int | None = None
    globally_sclerotic: int | None = None
    segmentally_sclerotic: int | None = None
    glomerulosclerosis_percent: float | None = None
    glomerulosclerosis_interval: Interval | None = None
    any_sclerosis_percent: float | None = None
    glomeruli_per_mm2: float | None = None
    glomerular_area_um2: float | None = None
    glomerular_diameter_um: float | None = None
    glomerular_volume_um3: float | None = None
    cortex_mm2: float | None = None
    medulla_mm2: float | None = None
    ifta_mm2: float | None = None
    ifta_percent: float | None = None
    collagen_percent: float | None = None
    interstitial_nuclei_per_mm2: int | None = None
    scarred_nuclei_per_mm2: int | None = None
    unscarred_nuclei_per_mm2: int | None = None
    artefact_percent: float | None = None
    artefact_mm2: dict[str, float] | None = None

    component_um2: dict[str, float] | None = None
    tuft_volume_um3: float | None = None
    sclerotic_proportion_percent: float | None = None
    with_crescents: int | None = None
    crescents_percent: float | None = None
    crescents_interval: Interval | None = None
    tubules: int | None = None
    tubule_classes: dict[str, dict[str, float] | str] | None = None
    tubule_diameter_um: float | None = None
    interstitium_percent: float | None = None
    abnormal_tubules_percent: float | None = None
    atrophic_tubules_percent: float | None = None
    tubules_with_casts_percent: float | None = None
    arteries: int | None = None
    arterioles: int | None = None
    artery_wall_um: float | None = None
    lumen_to_wall: float | None = None
    lowest_lumen_to_wall: float | None = None
    intima_to_media: float | None = None

    adequacy: str | None = None
    ifta_band: str | None = None
    glomerulosclerosis_band: str | None = None
    atrophy_from: str | None = None
    banff_ci: int | None = None
    banff_ct: int | None = None
    oxford_t: int | None = None
    oxford_s: int | None = None
    oxford_c: int | None = None
    arteriosclerosis: int | None = None
    donor_vessels: int | None = None
    chronicity_range: tuple[int, int] | None = None
    chronicity_grade: str | None = None
    donor_range: tuple[int, int] | None = None
    status: dict[str, str] = field(default_factory=dict)
    """For each score that is provisional or missing, the reason."""

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary of all the scores, with the keys of `scores.json`."""
        return asdict(self)

    def to_dataframe(self) -> "DataFrame":
        """Make one row, as in `scores.csv`. Join several with `pandas.concat` for `outcome`."""
        from nephroloop.scoring.score_labels import table_row

        return Rows([table_row(self.to_json())]).to_dataframe()

    def __repr__(self) -> str:
        return f"<Scores of {self.slide}: {self.summary()}>"

    def is_provisional(self, name: str) -> bool:
        """Tell whether the score of that name rests on outlines that nobody has checked."""
        return self.status.get(name, "").startswith(PROVISIONAL)

    def summary(self) -> str:
        """Describe the main scores and the slide's flags, in one line."""
        if self.tissue_mm2 == 0:
            return "No tissue"
        parts = {}
        if self.glomeruli is not None:
            parts["glomeruli"] = counted(self.glomeruli, "glomerulus")
        if self.globally_sclerotic is not None:
            parts["globally_sclerotic"] = f"{self.globally_sclerotic} globally sclerotic"
        if self.ifta_percent is not None:
            parts["ifta_percent"] = f"IFTA {self.ifta_percent:.1f}%"
        provisional = list(filter(self.is_provisional, parts))
        is_all = len(provisional) == len(parts) > 0
        for name in () if is_all else provisional:
            parts[name] += f" ({PROVISIONAL})"
        tissue = f"{self.tissue_mm2:.1f} mm² of tissue" + f" on {self.levels} levels" * (
            self.levels > 1
        )
        tissue += " within a region" * (not self.whole_slide)
        text = ", ".join([*parts.values(), f"in {tissue}"]) if parts else tissue
        return ". ".join([text + f" ({PROVISIONAL})" * is_all, *self.flags])


FIGURES = tuple(f.name for f in fields(Scores) if f.default is None)


@documents_options(SlideOptions, ScoreOptions)
def score(
    slide: SlideLike,
    layers: LayersLike,
    *,
    um_per_px: float | None = None,
    reviewed: str | Sequence[str] = (),
    specimen: str = ScoreOptions.specimen,
    levels: str | None = None,
    stain: str = ScoreOptions.stain,
) -> Scores:
    """Calculate a slide's scores and grades from its outlines.

    If the layers were segmented within a region, the scores are for that region.

    Args:
        slide: A path, an array or an open slide.
        layers: From `segment` or `read_layers`, or a label file.
        reviewed: The layers that you have checked on the whole slide, or "all".

    Returns:
        Each score and grade. One that cannot be given is None, and `status` has the reason.

    Example:
        >>> nephroloop.score(slide, layers, specimen="transplant").ifta_percent
    """
    slide, layers, settings = slide_arguments(slide, layers, um_per_px, ScoreOptions.of(locals()))
    layers = as_reviewed(slide.name, layers, reviewed_layers(reviewed))
    annotated = AnnotatedSlide(slide.with_stain(settings.stain), layers, settings.levels)
    return score_slide(annotated, settings.specimen)


def score_slide(annotated: AnnotatedSlide, specimen: str) -> Scores:
    slide, builder = annotated.slide, ScoreBuilder()
    if annotated.tissue.area:
        for measure in (count_glomeruli, measure_components, measure_cortex, measure_tubules):
            measure(annotated, builder)
        measure_vessels(annotated, builder)
        for measure in (measure_collagen, measure_inflammation, measure_artefacts):
            measure(annotated, builder)
        grade(annotated, builder)
        if annotated.region is not None and builder.values.pop("adequacy", None):
            builder.withhold("only a region was segmented", "adequacy")
    else:
        builder.give("", glomeruli=0, globally_sclerotic=0)
        builder.withhold("no tissue", *(name for name in FIGURES if name not in builder.values))
    return Scores(
        slide=slide.name,
        um_per_px=slide.um_per_px,
        scale_source=slide.scale.source,
        stain=slide.stain,
        stain_source="given" if slide.given_stain else "recognised",
        whole_slide=annotated.region is None,
        specimen=specimen,
        tissue_mm2=round(annotated.mm2(annotated.tissue), 4),
        levels=annotated.levels.count,
        level_pieces=str(annotated.levels),
        levels_given=annotated.levels.is_given,
        models={m.name: m.origin.model_id for m in annotated.layers if m.origin},
        review={name: str(trust) for name, trust in annotated.trust.items()},
        flags=_flags(annotated, builder) if annotated.tissue.area else (),
        status=builder.status,
        **builder.values,
    )


def slide_flags(annotated: AnnotatedSlide) -> list[str]:
    """The flags that bear on every object. No review settles one about the scale."""
    objections = (reason for trust in annotated.trust.values() for reason in trust.objections)
    reasons = dict.fromkeys(filter(None, (annotated.slide.scale_mismatch, *objections)))
    flags = [f"Check this slide: {reason}" for reason in reasons]
    flags += flags_of(annotated)
    if annotated.slide.scale.is_estimated:
        flags.append("Sizes are estimates: the slide gives its objective, and no pixel size")
    return flags


def _flags(annotated: AnnotatedSlide, builder: ScoreBuilder) -> tuple[str, ...]:
    flags, figure = slide_flags(annotated), builder.values.get
    flags += filter(None, [artefact_flag(builder.values["artefact_percent"])])
    flags += filter(None, [disagreement(figure("collagen_percent"), figure("ifta_percent"))])
    if (
        annotated.region is None
        and builder.values.get("glomeruli", MARGINAL_GLOMERULI) < MARGINAL_GLOMERULI
    ):
        flags.append(f"Inadequate: fewer than {MARGINAL_GLOMERULI} glomeruli are outlined")
    elif builder.values.get("adequacy") == "inadequate" and builder.values.get("arteries") == 0:
        flags.append("Inadequate: no artery is outlined")
    return tuple(flags)
