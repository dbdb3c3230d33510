"""Post 30,000 drawn tubules, or read them, and print the seconds: tubules.py post|read ITEM

It runs on this version and on 0.3.0, whichever is on the PYTHONPATH. `benchmarks.shapes` starts it.
"""

import os
import sys
import time
from itertools import product

from shapely.affinity import translate

import nephroloop
from nephroloop.annotations import layer
from nephroloop.annotations.geometry import ellipse
from nephroloop.archive.client import Archive

PITCH, COLUMNS, ROWS = 30, 200, 150
IS_OLD = nephroloop.__version__ == "0.3.0"


def tubules() -> layer.Layer:
    places = product(range(1, ROWS + 1), range(1, COLUMNS + 1))
    outline = ellipse(0, 0, 28, 26).simplify(0.3)
    outlines = (translate(outline, PITCH * x, PITCH * y) for y, x in places)
    origin, more = (layer.Origin, {}) if IS_OLD else (layer.Provenance, {"by_model": True})
    shapes = tuple(layer.Shape(outline, "tubule", 2000, 0.9, **more) for outline in outlines)
    return layer.Layer("Tubules", shapes, origin("1", "drawn", ("tubule",)), layer.History(1))


def main(action: str, item_id: str) -> None:
    archive = Archive(f"{os.environ['GIRDER_API_URL']}/api/v1")
    archive.authenticate(apiKey=os.environ["GIRDER_API_KEY"])
    if IS_OLD:
        from nephroloop.archive.annotations import SlideAnnotations

        store = SlideAnnotations(archive, archive.getItem(item_id))
        post, read = store.post, store.standing
    else:
        from nephroloop.archive.store import ArchiveStore

        store = ArchiveStore(archive, archive.getItem(item_id))
        post, read = store.add_layers, store.layers
    layers = [tubules()] if action == "post" else []
    start = time.perf_counter()
    found = post(layers) if layers else read()
    print(time.perf_counter() - start)
    assert layers or len(found[0].objects) == ROWS * COLUMNS


if __name__ == "__main__":
    main(*sys.argv[1:])
