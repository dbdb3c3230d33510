"""Scores as people read them: in a page, a folder's columns and a table."""

from collections.abc import Mapping
from typing import Any

from nephroloop.scoring.score_builder import NOT_ASSESSABLE, NOT_TRAINED, PROVISIONAL
from nephroloop.scoring.scores import FIGURES

# Each figure's title, and the format of its value.
LABELS = {
    "glomeruli": ("Glomeruli, all kinds", "{}"),
    "globally_sclerotic": ("Globally sclerotic", "{}"),
    "segmentally_sclerotic": ("Segmentally sclerotic", "{}"),
    "glomerulosclerosis_percent": ("Glomerulosclerosis", "{:.1f}%"),
    "ifta_percent": ("IFTA, of the cortex", "{:.1f}%"),
    "cortex_mm2": ("Cortex", "{:.1f} mm²"),
    "medulla_mm2": ("Medulla", "{:.1f} mm²"),
    "collagen_percent": ("Collagen, of the cortex outside glomeruli and vessels", "{:.1f}%"),
    "interstitial_nuclei_per_mm2": ("Interstitial nuclei", "{:,} per mm²"),
    "scarred_nuclei_per_mm2": ("Interstitial nuclei, in scarred cortex", "{:,} per mm²"),
    "unscarred_nuclei_per_mm2": ("Interstitial nuclei, in unscarred cortex", "{:,} per mm²"),
    "artefact_percent": ("Artefacts, of the tissue", "{:.1f}%"),
    "tissue_mm2": ("Tissue", "{:.1f} mm²"),
    "glomeruli_per_mm2": ("Glomerular density", "{:.1f} per mm²"),
    "glomerular_diameter_um": ("Glomerular diameter", "{:.0f} µm"),
    "glomerular_volume_um3": ("Glomerular volume, to the capsule", "{:,} µm³"),
    "tuft_volume_um3": ("Tuft volume", "{:,} µm³"),
    "sclerotic_proportion_percent": ("Sclerotic proportion of the tuft", "{:.1f}%"),
    "crescents_percent": ("Glomeruli with crescents", "{:.1f}%"),
    "tubules": ("Tubules", "{:,}"),
    "tubule_diameter_um": ("Tubule diameter, median", "{:.0f} µm"),
    "interstitium_percent": ("Interstitium, of the cortex", "{:.1f}%"),
    "abnormal_tubules_percent": ("Abnormal tubules, of the tubular area", "{:.1f}%"),
    "atrophic_tubules_percent": ("Atrophic tubules, of the tubular area", "{:.1f}%"),
    "tubules_with_casts_percent": ("Tubules that hold a cast", "{:.1f}%"),
    "arteries": ("Arteries", "{}"),
    "arterioles": ("Arterioles", "{}"),
    "artery_wall_um": ("Artery wall, median", "{:.0f} µm"),
    "lumen_to_wall": ("Lumen over wall, median", "{:.2f}"),
    "lowest_lumen_to_wall": ("Lumen over wall, narrowest artery", "{:.2f}"),
    "intima_to_media": ("Intima over media, highest", "{:.2f}"),
    "arteriosclerosis": ("Arteriosclerosis (Sethi)", "{} of 1"),
    "donor_vessels": ("Arterial narrowing (Remuzzi)", "{} of 3"),
    "adequacy": ("Adequacy", "{}"),
    "ifta_band": ("Fibrosis and atrophy", "{}"),
    "glomerulosclerosis_band": ("Global glomerulosclerosis", "{}"),
    "banff_ci": ("Banff ci", "ci{}"),
    "banff_ct": ("Banff ct", "ct{}"),
    "oxford_t": ("Oxford T", "T{}"),
    "oxford_s": ("Oxford S", "S{}"),
    "oxford_c": ("Oxford C", "C{}"),
    "chronicity_range": ("Chronicity score (Sethi)", "{0[0]} to {0[1]} of 10"),
    "chronicity_grade": ("Chronic changes", "{}"),
    "donor_range": ("Donor score (Remuzzi)", "{0[0]} to {0[1]} of 12"),
}
GRADES = {
    "unset": ("ifta_band", "glomerulosclerosis_band"),
    "native": ("chronicity_range", "chronicity_grade"),
    "IgAN": ("oxford_s", "oxford_t", "oxford_c", "chronicity_range", "chronicity_grade"),
    "transplant": ("banff_ci", "banff_ct"),
    "donor": ("donor_range", "banff_ci", "banff_ct"),
}
COLUMNS = ("glomeruli", "glomerulosclerosis_percent", "ifta_percent", "cortex_mm2", "adequacy")
_FACTS = (
    "slide", "specimen", "stain", "stain_source", "um_per_px", "scale_source", "tissue_mm2",
    "levels",
)  # fmt: skip
_ALWAYS = (*COLUMNS, "globally_sclerotic", "banff_ci", "banff_ct", "oxford_t")


def value_text(scores: Mapping[str, Any], name: str) -> str:
    if scores[name] is None:
        return NOT_TRAINED if NOT_TRAINED in scores["status"].get(name, "") else NOT_ASSESSABLE
    value, template = scores[name], LABELS[name][1]
    if isinstance(value, list | tuple) and value[0] == value[1]:
        template = template.replace(" to {0[1]}", "")
    return template.format(value)


def column_texts(scores: Mapping[str, Any]) -> dict[str, str]:
    """For the folder view, where a figure has no status beside it."""

    def text(name: str) -> str:
        is_provisional = scores["status"].get(name, "").startswith(PROVISIONAL)
        return value_text(scores, name) + f" ({PROVISIONAL})" * is_provisional

    grades = [value_text(scores, n) for n in GRADES[scores["specimen"]] if scores[n] is not None]
    others = {"grades": ", ".join(grades), "flags": ". ".join(scores["flags"])}
    return {name: text(name) for name in COLUMNS} | others


def table_row(scores: Mapping[str, Any]) -> dict[str, Any]:
    """One cell for each number, with its status beside it. Absent layers get no columns."""
    row = {name: scores.get(name) for name in _FACTS}
    row |= {"whole_slide": scores["whole_slide"], "flags": ". ".join(scores.get("flags", ()))}
    for name in FIGURES:
        if (value := scores.get(name)) is not None or name in _ALWAYS:
            row |= _cells(name, value) | {f"{name}_status": scores["status"].get(name, "")}
    return row | {"model": ", ".join(dict.fromkeys(scores.get("models", {}).values()))}


def _cells(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, list | tuple):
        value = dict(zip(("low", "high"), value, strict=True))
    if not isinstance(value, dict):
        return {name: value}
    return {k: v for key, inner in value.items() for k, v in _cells(f"{name}_{key}", inner).items()}
