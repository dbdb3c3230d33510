"""A slide's annotations as the server would keep them, and the edits that the viewer would make."""

from itertools import count

import shapely

from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.rerun import carry_forward
from nephroloop.annotations.formats.dsa import from_dsa, review_to_dsa, to_dsa
from nephroloop.annotations.formats.dsa_elements import from_element, to_element
from nephroloop.annotations.formats.json_text import encoded, parse_document
from nephroloop.annotations.layer import History, Layer, Provenance, Shape

NORMAL, SCLEROTIC = CLASSES = ("glomerulus", "sclerotic glomerulus")
PITCH = 400


def disc(site, radius=80, shift=0):
    """Sites lie in a row, far apart."""
    outline = shapely.Point(PITCH * site + 200 + shift, 200).buffer(radius, quad_segs=4)
    return shapely.transform(outline, lambda points: points.round(1))


def cell(site):
    return shapely.box(PITCH * site + 10, 10, PITCH * site + 390, 390)


def found(site, radius=80, shift=0, group=NORMAL, confidence=0.9, undecided=False):
    return Shape(disc(site, radius, shift), group, 1.0, confidence, undecided, by_model=True)


def proposal(*shapes, misses=(), **origin):
    origin = Provenance("1", "m", CLASSES, slide_size=(12 * PITCH, PITCH), **origin)
    return Layer("Glomeruli", shapes, origin, History(round=1), misses)


class Item:
    def __init__(self, clock=1):
        self.documents = []
        self._clock = count(clock)

    def layers(self):
        documents = parse_document(encoded(self.documents))
        return current_layers("slide", from_dsa("slide", documents, as_labels=False))

    def layer(self):
        return next(layer for layer in self.layers() if layer.name == "Glomeruli")

    def at(self, site):
        return [shape for shape in self.layer().objects if cell(site).intersects(shape.geometry)]

    def post(self, body):
        self.documents.append({"annotation": body, "created": f"{next(self._clock):06}"})
        return self._saved(self.documents[-1])

    def segment(self, *shapes, meanwhile=lambda: None, **options):
        """`meanwhile` happens after the job has read the annotations, and before it posts."""
        bodies = to_dsa(carry_forward(self.layers(), [proposal(*shapes, **options)]))
        meanwhile()
        return [self.post(body) for body in bodies][-1]

    def review_all(self):
        return self.post(review_to_dsa(self.layer()))

    def draw(self, document, geometry, group=NORMAL):
        self.elements(document).append(to_element(Shape(geometry, group)))
        self._saved(document)

    def delete(self, document, site):
        for element, _ in self.shown(document, site):
            self.elements(document).remove(element)
        self._saved(document)

    def regroup(self, document, site, group):
        for element, _ in self.shown(document, site):
            element["group"] = group
        self._saved(document)

    def elements(self, document):
        return document["annotation"]["elements"]

    def shown(self, document, site):
        """The objects that the viewer shows there, in that annotation."""
        pairs = [(e, shape) for e in self.elements(document) for shape in from_element(e, "", True)]
        return [(e, s) for e, s in pairs if s.is_object and cell(site).intersects(s.geometry)]

    def _saved(self, document):
        document |= {"updated": f"{next(self._clock):06}", "updatedId": "ann"}
        return document
