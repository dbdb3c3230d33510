"""A slide with glomeruli in a grid, so that a test can name each by its number."""

import shapely

from nephroloop.annotations.corrections.rerun import carry_forward
from nephroloop.annotations.formats.dsa_elements import from_element
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from nephroloop.archive.store import ArchiveStore
from nephroloop.workflows.store import settled_layers
from tests.archive.jobs import layer_on

NORMAL, SCLEROTIC = "glomerulus", "sclerotic glomerulus"
PITCH, RADIUS, COLUMNS, SITES = 300, 90, 4, 12
VIEW = (0, 0, 3000, 1200)
"""All the sites are then clear of the panels."""


def centre(site):
    return 1050 + PITCH * (site % COLUMNS), 300 + PITCH * (site // COLUMNS)


def disc(site, radius=RADIUS):
    outline = shapely.Point(centre(site)).buffer(radius, quad_segs=2)
    return shapely.transform(outline, lambda points: points.round())


def proposal(name, shapes):
    """From pairs of an outline and its class."""
    found = tuple(Shape(outline, group, 1.0, 0.9, by_model=True) for outline, group in shapes)
    classes = tuple(dict.fromkeys(shape.group for shape in found))
    return Layer(name, found, Provenance("1", "grid", classes), History(round=1))


def by_site(shapes):
    """The classes of the objects at each site that has any."""
    sites = {n: [s for s in shapes if s.is_object and _is_at(s, n)] for n in range(SITES)}
    return {n: " + ".join(sorted(s.group for s in own)) for n, own in sites.items() if own}


def _is_at(shape, site):
    return shape.geometry.centroid.distance(shapely.Point(centre(site))) < PITCH / 2


def shapes_on_screen(viewer):
    return [shape for element in viewer.drawn() for shape in from_element(element, "", True)]


class Grid:
    def __init__(self, archive, item, count=6):
        self.archive, self.item, self.count = archive, item, count
        self.segment()

    def segment(self, radius=RADIUS, meanwhile=lambda: None):
        """Post as Segment does. `meanwhile` happens between its reading and its posting."""
        store = ArchiveStore(self.archive, self.archive.getItem(self.item["_id"]))
        found = proposal("Glomeruli", [(disc(n, radius), NORMAL) for n in range(self.count)])
        layers = carry_forward(store.layers(), [found])
        meanwhile()
        store.add_layers(layers)
        settled_layers(store)

    def add(self, name, shapes):
        ArchiveStore(self.archive, self.item).add_layers([proposal(name, shapes)])

    def annotations(self):
        return self.archive.get("annotation", {"itemId": self.item["_id"], "sort": "_id"})

    def stored(self):
        """As a report would read it."""
        return by_site(layer_on(self.archive, self.item).shapes)

    def expected(self, changes):
        """The grid with those sites changed. None is a deletion."""
        sites = dict.fromkeys(range(self.count), NORMAL) | changes
        return {site: group for site, group in sites.items() if group}

    def show(self, viewer):
        viewer.open(self.item, VIEW).await_drawn()
        return viewer

    def await_agreement(self, changes, *viewers):
        """Until the database and each screen have just those changes."""
        viewers[0].eventually(self.stored, self.expected(changes))
        for viewer in viewers:
            viewer.eventually(lambda v=viewer: by_site(shapes_on_screen(v)), self.expected(changes))
