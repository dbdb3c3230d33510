"""Cortex, IFTA, glomerulosclerosis and serial sections."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from shapely import Geometry

from benchmarks.data import labelled_slides, real_data, run_experiments, write_manifest
from benchmarks.serial import cores_of, serial_slide
from nephroloop import Segmenter, evaluate, open_slide, score, train
from nephroloop.annotations.classes import CORTEX, IFTA, SCLEROTIC
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.annotations.layer import union_of
from nephroloop.scoring.serial_sections import find_levels
from nephroloop.study.agreement.icc import intraclass
from nephroloop.synthetic.biopsy import draw_biopsy


def starter() -> dict:
    """On the real test splits. The IFTA layer never saw the sclerosis masks."""
    segmenter, donor = Segmenter(), labelled_slides("test", "sections", "0486052bb")
    with tempfile.TemporaryDirectory() as folder:
        cortex = evaluate(write_manifest(donor, folder), layers=[CORTEX])["layers"][CORTEX]
    section = donor[0].open()
    near, counts = np.zeros((2, 2)), np.zeros((2, 2))
    for field in labelled_slides("test", "fields"):
        slide = field.open()
        layers, (labels,) = segmenter.segment(slide), field.layers(slide, ())
        scar = union_of(next(layer for layer in layers if layer.name == IFTA).objects)
        free = tissue_outline(slide) - union_of(labels.objects)
        for index, is_sclerotic in enumerate((True, False)):
            own = union_of(s for s in labels.objects if (s.group == SCLEROTIC) == is_sclerotic)
            ring = _ring(own, slide.um_per_px) & free
            near[index] += np.array([(ring & scar).area, ring.area]) * slide.um_per_px**2
        counts += [[len(m.of(SCLEROTIC)), len(m.objects)] for m in (layers[0], labels)]
    shares, sclerosis = near[:, 0] / near[:, 1], 100 * counts[:, 0] / counts[:, 1]
    return {
        "cortex Dice": cortex["pooled"]["classes"]["cortex"]["dice"],
        "medulla Dice": cortex["pooled"]["classes"]["medulla"]["dice"],
        "IFTA % of the young donor": score(section, segmenter.segment(section)).ifta_percent,
        "IFTA share near sclerotic glomeruli": shares[0],
        "IFTA share near the others": shares[1],
        "ratio": shares[0] / shares[1],
        "glomerulosclerosis % found": sclerosis[0],
        "glomerulosclerosis % labelled": sclerosis[1],
    }


def _ring(glomeruli: Geometry, um_per_px: float) -> Geometry:
    return glomeruli.buffer(120 / um_per_px) - glomeruli.buffer(50 / um_per_px)


def taught() -> dict:
    """Synthetic: a quick Retrain of IFTA on six reviewed biopsies, scored on twelve others."""
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(6):
            biopsy = draw_biopsy(100 + seed, cores=2, scar_share=0.1 * (seed + 1), um_per_px=2)
            replace(biopsy, layers=[biopsy.layer(IFTA)]).save(Path(folder, f"{seed}.tif"))
        segmenter = Segmenter(model=train(folder, Path(folder, "m"), layer=IFTA, minutes=1).model)
    pairs = []
    for seed, share in enumerate(np.linspace(0.02, 0.7, 12), 200):
        biopsy = draw_biopsy(seed, cores=2, scar_share=share, um_per_px=2)
        layers = biopsy.layers, segmenter.segment(biopsy.slide)
        pairs.append([score(biopsy.slide, own).ifta_percent for own in layers])
    errors = abs(np.diff(pairs))
    icc = intraclass(np.array(pairs))["icc2_1"]["icc"]
    return {"mean error": errors.mean(), "worst error": errors.max(), "ICC(2,1)": icc}


def levels() -> dict:
    """Slides of one to three like-shaped cores from the test sections, on one to three levels."""
    cores = [cores_of(open_slide(path)) for path in sorted(real_data().glob("sections/test/*.tif"))]
    right, merged, count = 0, 0, 100
    for seed in range(count):
        slide, places = serial_slide(cores[seed % len(cores)], np.random.default_rng(seed))
        found = find_levels(slide)
        own = np.take(found.of_piece, found.pieces_of([point for point, _ in places]))
        truth = [level for _, level in places]
        right += len(set(own)) == len(set(truth)) == len(set(zip(own, truth, strict=True)))
        merged += len(set(own)) > len(set(truth))
    return {"slides": count, "grouped rightly": right, "with different cores taken for one": merged}


if __name__ == "__main__":
    run_experiments(__doc__, {"starter": starter, "taught": taught, "levels": levels})
