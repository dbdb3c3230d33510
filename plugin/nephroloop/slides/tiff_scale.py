"""The pixel size that a TIFF states, in OME's XML, Aperio's or ImageJ's text, or its own tags."""

import re

import tifffile

_MM_PER_UNIT = {
    "nm": 1e-6, "nanometer": 1e-6, "µm": 1e-3, "μm": 1e-3, "\\u00b5m": 1e-3, "um": 1e-3,
    "micron": 1e-3, "microns": 1e-3, "micrometer": 1e-3, "mm": 1, "millimeter": 1, "cm": 10,
    "centimeter": 10, "m": 1000, "meter": 1000, "in": 25.4, "inch": 25.4,
}  # fmt: skip


def stated_scale(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> dict[str, float]:
    """As large-image gives it: `mm_x`, `mm_y` and `magnification`, each where it is known."""
    page = series.keyframe
    if page.is_svs:
        return _aperio(page.description)
    return (_ome(tiff, series) if series.kind == "ome" else {}) or _resolution_tags(tiff, page)


def _aperio(description: str) -> dict[str, float]:
    """A scanner's computer writes its own decimal mark."""
    stated = dict(re.findall(r"\|\s*(MPP|AppMag) = (\d*[.,]?\d+)\s*(?=\||$)", description))
    um, power = (float(stated.get(key, "0").replace(",", ".")) for key in ("MPP", "AppMag"))
    return {"mm_x": um / 1000, "magnification": power}


def _ome(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> dict[str, float]:
    from defusedxml.ElementTree import fromstring

    images = fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
    pixels = images[tiff.series.index(series)].attrib
    return {
        f"mm_{axis.lower()}": float(size) * _mm(pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "XY"
        if (size := pixels.get(f"PhysicalSize{axis}"))
    }


def _resolution_tags(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> dict[str, float]:
    unit = (tiff.imagej_metadata or {}).get("unit") or getattr(page.resolutionunit, "name", "")
    fractions = {f"mm_{axis.lower()}": page.tags.valueof(f"{axis}Resolution") for axis in "XY"}
    return {key: _mm(unit) * f[1] / f[0] for key, f in fractions.items() if f and f[0]}


def _mm(unit: object) -> float:
    """Zero for a unit that is no length, such as 'pixel'."""
    return _MM_PER_UNIT.get(str(unit).lower(), 0)
