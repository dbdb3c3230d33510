"""Look at a doubtful instance again, turned. A look-alike seldom fools a network at every turn."""

import cv2
import numpy as np

from nephroloop.models.card import LayerCard
from nephroloop.segmentation.augmented_inference import VIEWS, Predict, mean_of, predict_views
from nephroloop.segmentation.blobs import Blob, foreground
from nephroloop.segmentation.instances import strong_candidates
from nephroloop.segmentation.windows import square_around
from nephroloop.slides.slide import Slide

_CORE_PROBABILITY = 0.4
_MOST_GAINED = 0.05  # Of presence. A second look seldom adds more.
_LARGEST_PX = 256


def look_again(blob: Blob, card: LayerCard, slide: Slide, predict: Predict) -> Blob:
    """The blob with the mean probabilities of the four quarter turns, if it is in doubt.

    One that is well short of being proposed is not worth the time.
    """
    anything = foreground(blob.probabilities)
    core = anything > _CORE_PROBABILITY
    if (
        not core.any()
        or max(core.shape) > _LARGEST_PX
        or blob.probabilities[0, core].mean() >= 255 * card.thresholds.certain
        or not any(strong_candidates(blob, card, _MOST_GAINED))
    ):
        return blob
    crop = square_around(blob.box)
    turned = predict_views(predict, slide.read(crop, card.um_per_px), VIEWS[1:4])
    answers = [blob.probabilities, *(own[:, *blob.box.within(crop)] for own in turned)]
    is_own = cv2.dilate((anything > card.thresholds.suspected).view(np.uint8), np.ones((5, 5)))
    return Blob(blob.box, mean_of(answers) * is_own)
