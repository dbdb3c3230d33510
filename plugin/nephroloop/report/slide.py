"""A slide's report."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import shapely

from nephroloop.annotations.classes import (
    ARTEFACTS,
    COMPONENTS,
    IFTA,
    MERGED_TUBULES,
    NUCLEI_BANDS,
    SCLEROTIC,
    classes_of,
    is_a,
)
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Shape
from nephroloop.plurals import counted
from nephroloop.report.html import compile_meanwhile, render
from nephroloop.report.interstitium import collagen_figures, heat_bands, inflammation_figures
from nephroloop.report.pictures import close_up, overview, tubule_map
from nephroloop.report.sign_off import SignOff
from nephroloop.report.vessels import FIGURES as VESSEL_FIGURES
from nephroloop.report.vessels import artery_cards
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_labels import GRADES, LABELS, value_text
from nephroloop.scoring.scores import Scores

Link = Callable[[Sequence[float]], str]
"""From bounds in full-resolution pixels to that place in the viewer."""

_PAGE, _THREADS = "slide.html", 4
_GALLERY_UM, _GALLERY_PX, _VIEW_MARGIN_UM = 300, 144, 200
_HEADLINE = ("glomeruli", "globally_sclerotic", "glomerulosclerosis_percent", "ifta_percent")
_OF_TISSUE = ("tissue_mm2", "cortex_mm2", "medulla_mm2", "artefact_percent")
_OF_GLOMERULI = (
    "segmentally_sclerotic", "crescents_percent", "glomeruli_per_mm2", "glomerular_diameter_um",
    "glomerular_volume_um3",
)  # fmt: skip
_OF_COMPONENTS = ("tuft_volume_um3", "sclerotic_proportion_percent")
_OF_TUBULES = (
    "tubules", "tubule_diameter_um", "interstitium_percent", "abnormal_tubules_percent",
    "atrophic_tubules_percent", "tubules_with_casts_percent",
)  # fmt: skip


def prepare_page() -> None:
    """Call it before slow work, and the page's template is compiled meanwhile."""
    compile_meanwhile(_PAGE, "base.html", "parts.html", "arteries.html")


def render_page(
    annotated: AnnotatedSlide,
    scores: Scores,
    link: Link | None = None,
    sign_off: SignOff | None = None,
) -> bytes:
    slide, figures = annotated.slide, scores.to_json()

    def rows(names: Sequence[str]) -> list[dict[str, Any]]:
        return [_row(figures, name) for name in names]

    atrophy = ["atrophic_tubules_percent"] * (scores.atrophic_tubules_percent is not None)
    areas = {"medulla": annotated.medulla, "cortex": annotated.cortex, "ifta": annotated.ifta}
    own_layers = [m for m in annotated.layers if not classes_of(m.name) or m.name == ARTEFACTS]
    shapes = [Shape(part, group) for group, area in areas.items() for part in polygons_in(area)]
    shapes += [
        *annotated.glomeruli,
        *annotated.vessels,
        *(s for m in own_layers if m.is_known for s in m.objects),
    ]
    with ThreadPoolExecutor(_THREADS) as pool:
        tubules = (
            pool.submit(tubule_map, slide, annotated.tubules) if scores.tubule_classes else None
        )
        whole, cards = pool.submit(overview, slide), pool.submit(artery_cards, annotated, link)
        gallery = _gallery(annotated, link, pool)
    return render(
        _PAGE,
        scores=scores,
        sign_off=sign_off,
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        headline=rows((*_HEADLINE, *atrophy)),
        grades=rows(("adequacy", *GRADES[scores.specimen])),
        tissue=rows(_OF_TISSUE),
        glomeruli=rows(_OF_GLOMERULI),
        collagen=rows(collagen_figures(scores)),
        inflammation=rows(inflammation_figures(annotated)),
        heat=heat_bands(annotated, scores),
        heat_key=NUCLEI_BANDS,
        components=rows(_OF_COMPONENTS) if scores.component_um2 else [],
        tubules=rows(_OF_TUBULES) if scores.tubule_classes else [],
        vessels=rows(VESSEL_FIGURES) if scores.arteries is not None else [],
        artery_cards=cards.result(),
        merged_tubules=_merged(scores),
        tubule_map=tubules and tubules.result(),
        overview=whole.result(),
        px_per_mm=1000 / slide.um_per_px,
        shapes=shapes,
        pieces=_pieces(annotated),
        gallery=gallery,
        trust=annotated.trust,
    )


def _row(figures: dict[str, Any], name: str) -> dict[str, Any]:
    status = figures["status"].get(name, "")
    return {
        "title": LABELS[name][0],
        "text": value_text(figures, name),
        "is_given": figures[name] is not None,
        "is_provisional": bool(status) and figures[name] is not None,
        "reason": status.partition(": ")[2],
        "basis": _basis(figures, name) if figures[name] is not None else "",
    }


def _basis(figures: dict[str, Any], name: str) -> str:
    """The percentages behind a grade, and the interval of a share that was counted."""
    if interval := figures.get(name.replace("_percent", "_interval") if "_percent" in name else ""):
        return "95% interval {:.0f} to {:.0f}%".format(*interval)
    ifta, sclerosis = (f"{figures[key]}%" for key in ("ifta_percent", "glomerulosclerosis_percent"))
    atrophy = f"atrophy taken as IFTA, {ifta}"
    if figures["atrophy_from"] != "IFTA":
        atrophy = f"atrophic tubules {figures['atrophic_tubules_percent']}%"
    arteries = figures["arteries"]
    intima, narrowing = (
        "not graded" if figures[key] is None else value_text(figures, key)
        for key in ("arteriosclerosis", "donor_vessels")
    )
    return {
        "arteriosclerosis": f"{'an' if figures['arteriosclerosis'] else 'no'} artery is classed or "
        "measured as having an intima as thick as its media",
        "donor_vessels": f"lumen over wall {figures['lowest_lumen_to_wall']} in the narrowest",
        "adequacy": counted(figures["glomeruli"], "glomerulus")
        + (f", {counted(arteries, 'artery')}" if "arteries" not in figures["status"] else ""),
        "artefact_percent": "; ".join(
            f"{kind} {mm2:.2f} mm²" for kind, mm2 in (figures["artefact_mm2"] or {}).items()
        ),
        "collagen_percent": "a check on IFTA, by colour alone. Healthy cortex has some too",
        "banff_ct": atrophy,
        "glomerulosclerosis_band": sclerosis,
        "oxford_c": f"crescents of any type in {figures['crescents_percent']}%",
        "chronicity_range": f"global or segmental sclerosis {figures['any_sclerosis_percent']}%, "
        f"IFTA {ifta}, {atrophy}; arteriosclerosis {intima}",
        "donor_range": f"sclerosis {sclerosis}, IFTA {ifta}, {atrophy}; vessels {narrowing}",
        **dict.fromkeys(("banff_ci", "oxford_t", "ifta_band"), f"IFTA {ifta}"),
    }.get(name, "")


def _merged(scores: Scores) -> dict[str, Any]:
    """The normal and abnormal tubules of Hara et al.'s five classes, once all kinds are known."""
    kinds = defaultdict(list)
    for group, merged in MERGED_TUBULES.items():
        kinds[merged].append(group)
    classes: dict[str, Any] = scores.tubule_classes or {}
    return {
        f"all {name}s": {
            key: round(sum(classes[group][key] for group in groups if group in classes), 1)
            for key in ("count", "area_percent")
        }
        for name, groups in kinds.items()
        if classes and not any(isinstance(classes.get(group), str) for group in groups)
    }


def _pieces(annotated: AnnotatedSlide) -> list[dict[str, Any]]:
    levels, glomeruli = annotated.levels, annotated.glomeruli
    owners = levels.pieces_of([shape.geometry for shape in glomeruli]).tolist()
    every = Counter(owners)
    sclerotic = Counter(
        o for o, s in zip(owners, glomeruli, strict=True) if is_a(s.group, SCLEROTIC)
    )
    areas = annotated.tissue, annotated.cortex, annotated.cortex_for(IFTA), annotated.ifta
    by_piece = (levels.areas_by_piece(area) * annotated.slide.um_per_px**2 / 1e6 for area in areas)
    return [
        {
            "number": index + 1,
            "level": levels.of_piece[index] + 1,
            "anchor": levels.pieces[index].representative_point().coords[0],
            "tissue_mm2": tissue,
            "cortex_mm2": cortex,
            "ifta": 100 * ifta / measured if measured else None,
            "glomeruli": every[index],
            "sclerotic": sclerotic[index],
        }
        for index, (tissue, cortex, measured, ifta) in enumerate(zip(*by_piece, strict=True))
        if tissue
    ]


def _gallery(
    annotated: AnnotatedSlide, link: Link | None, pool: ThreadPoolExecutor
) -> list[dict[str, Any]]:
    slide, glomeruli, layer = annotated.slide, annotated.glomeruli, annotated.layer(COMPONENTS)
    outlines = [shape.geometry for shape in glomeruli]
    parts = layer.objects if layer else ()
    tree = shapely.STRtree([part.geometry.representative_point() for part in parts])
    pictures = pool.map(lambda g: close_up(slide, g, _GALLERY_UM, _GALLERY_PX), outlines)
    return [
        {
            "shape": shape,
            "picture": picture,
            "piece": piece + 1,
            "diameter_um": 2e3 * (annotated.mm2(shape.geometry) / math.pi) ** 0.5,
            "parts": [parts[index] for index in tree.query(shape.geometry, "contains")],
            "link": link
            and link(shape.geometry.envelope.buffer(_VIEW_MARGIN_UM / slide.um_per_px).bounds),
        }
        for shape, picture, piece in zip(
            glomeruli, pictures, annotated.levels.pieces_of(outlines), strict=True
        )
    ]
