"""The starter's arteries and arterioles, on real tissue that it never learned from."""

from collections import defaultdict

import numpy as np
import shapely

from benchmarks.data import real_data, run_experiments
from nephroloop import Segmenter
from nephroloop.annotations.classes import ARTERIAL_COMPONENTS, ARTERIES, ARTERY, LUMEN
from nephroloop.annotations.corrections.precedence import is_same_object
from nephroloop.annotations.geometry import scaled
from nephroloop.annotations.layer import Shape, union_of
from nephroloop.datasets.labelled_slides import VALIDATION, LabelledSlide
from nephroloop.scoring.vessel_walls import measure_walls
from starter.arteries import data as labels
from starter.sources import training_images


def experts() -> dict:
    """NEPTUNE's outlines, which have one class for both kinds. Nothing was fitted to them."""
    segmenter, sums = Segmenter(layers=[ARTERIES]), defaultdict(lambda: np.zeros(3))
    for image in sorted((real_data() / "structures" / "artery").glob("*.jpg")):
        field = LabelledSlide(image, image.with_suffix(".mask.png"), "", "", 1, (ARTERY,))
        slide = field.open()
        truth = union_of(shape for layer in field.layers(slide, ()) for shape in layer.objects)
        found = union_of(segmenter.segment(slide)[0].objects)
        for name in ("all", image.name.partition("_")[0]):
            sums[name] += (found & truth).area, found.area, truth.area
    shared, found_area, true_area = sums["all"]
    dices = {f"Dice, {name}": 2 * own[0] / own[1:].sum() for name, own in sums.items()}
    return dices | {"precision": shared / found_area, "recall": shared / true_area}


def held_out() -> dict:
    """The validation fields, whose vessels are model-labelled. The thresholds were chosen here."""
    segmenter, data = Segmenter(layers=[ARTERIES, ARTERIAL_COMPONENTS]), real_data()
    labelled, proposed, kinds, errors_um = 0, 0, [], []
    for image in (image for image in training_images(data) if image.split == VALIDATION):
        slide = image.open()
        if slide.um_per_px > 3:  # Too coarse for lumens.
            continue
        known = defaultdict(list, labels.read_labels(image, slide, data))
        vessels, lumens = segmenter.segment(slide)
        unsure = scaled(shapely.MultiPolygon(known["ignore"]).buffer(0), 1 / slide.um_per_px)
        found = measure_walls(vessels.objects, lumens.objects, slide.um_per_px)
        parts = [Shape(lumen, LUMEN) for lumen in known["lumen"]]
        truths = measure_walls([Shape(own, ARTERY) for own in known["artery"]], parts, 1)
        labelled += len(truths)
        for vessel in found:
            outline = scaled(vessel.shape.geometry, slide.um_per_px)
            truth = next((t for t in truths if is_same_object(t.shape.geometry, outline)), None)
            proposed += bool(truth) or not unsure.contains(vessel.shape.geometry.centroid)
            if truth:
                truths.remove(truth)
                is_artery = labels.kind_of(truth.shape.geometry, known["lumen"]) == labels.ARTERY
                kinds.append(is_artery == (vessel.shape.group == ARTERY))
            if truth and truth.wall_um and vessel.wall_um:
                errors_um.append(abs(truth.wall_um - vessel.wall_um))
    return {
        f"found, of {labelled} vessels": len(kinds) / labelled,
        f"right, of {proposed} proposals": len(kinds) / proposed,
        "artery or arteriole, as labelled": np.mean(kinds),
        f"median error of {len(errors_um)} walls, µm": np.median(errors_um),
    }


if __name__ == "__main__":
    run_experiments(__doc__, {"experts": experts, "held_out": held_out})
