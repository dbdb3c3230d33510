"""A folder in which every task has work to do, and a slide with corrections to lose."""

import json
import re
from collections import Counter

import shapely

from demo import demo_folder, load_slide
from nephroloop import Segmenter, load_model, open_slide, read_layers, score, write_layers
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.formats.dsa_elements import from_element, to_element
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.archive.model_registry import ModelRegistry
from nephroloop.archive.store import ArchiveStore, read_current_layers
from nephroloop.models.model import new_model
from nephroloop.options.parameter import flag
from nephroloop.tables.writing import to_csv
from nephroloop.tasks.main import main
from nephroloop.workflows.models import fetch_model
from tests.archive.jobs import layer_on
from tests.study.patients import draw_patient

SLIDE = "private-0.tif"
DRAWN = Shape(shapely.box(20, 20, 80, 80), "sclerotic glomerulus")
FORMS = {
    "Segment": {},
    "Report": {"reviewed": "Glomeruli"},
    "Case": {},
    "Retrain": {"reviewed": "Glomeruli", "minutes": "0.1"},
    "Queue": {},
    "Model": {"model": "upload.nlmodel"},
    "Measure": {},
    "Import": {"labels": "scar.geojson", "complete": "true"},
    "Export": {},
    "TrainClassifier": {},
    "Classify": {"classifier": "stored.nlclassifier"},
    "Agree": {"table": "ratings.csv"},
    "Outcome": {"clinical": "clinical.csv"},
    "Rescore": {},
    "Outline": {"points": "300,300"},
}
"""A value that is an item's name stands for its file."""


class Lab:
    def __init__(self, archive, folder):
        self.archive, self.folder = archive, folder
        self._items = {item["name"]: item for item in archive.listItem(folder["_id"])}
        self.item = self._items[SLIDE]

    @classmethod
    def build(cls, archive, scratch, classifier):
        folder, segmenter = demo_folder(archive, scratch.name), Segmenter(layers=["Glomeruli"])
        for seed, diagnosis in enumerate(["membranous", "minimal change"] * 2):
            path = draw_patient(scratch / f"private-{seed}.tif", seed, diagnosis)
            item, slide = load_slide(archive, folder, path), open_slide(path)
            layers = read_layers(path.with_suffix(".json")) if seed else segmenter.segment(slide)
            archive.post(f"annotation/item/{item['_id']}", json=to_dsa(layers))
            archive.addMetadataToItem(item["_id"], {"diagnosis": diagnosis, "patient": seed})
            scores = score(slide, layers).to_json() | {"glomerulosclerosis_percent": seed**2}
            (store := ArchiveStore(archive, item)).layers()
            store.save_scores(scores)
        scar = [Layer("IFTA", (Shape(shapely.box(500, 500, 900, 900), "ifta"),))]
        files = {
            "upload.nlmodel": new_model("upload", load_model().layers[1:2], None).to_bytes(),
            "stored.nlclassifier": classifier.read_bytes(),
            "scar.geojson": write_layers(scratch / "x.geojson", scar)[0].read_bytes(),
            "ratings.csv": to_csv([{"case": n, "A": 9 * n, "B": n**3} for n in range(4)]),
            "clinical.csv": to_csv([{"patient": n, "eGFR": 90 - 9 * n} for n in range(4)]),
        }
        for name, content in files.items():
            archive.replace_file(folder["_id"], name, content)
        (lab := cls(archive, folder)).edit(lambda elements: elements.append(to_element(DRAWN)))
        lab.delete_one()
        return lab

    def copy(self):
        place = {"parentType": "collection", "parentId": self.folder["parentId"]}
        return Lab(self.archive, self.archive.post(f"folder/{self.folder['_id']}/copy", place))

    def edit(self, change):
        """Save a change to the first round's elements, as the viewer does."""
        first, *_ = self.archive.get("annotation", {"itemId": self.item["_id"], "sort": "_id"})
        body = self.archive.get(f"annotation/{first['_id']}")["annotation"]
        result = change(body["elements"])
        self.archive.put(f"annotation/{first['_id']}", data=json.dumps(body))
        return result

    def delete_one(self):
        (shape,) = from_element(self.edit(lambda elements: elements.pop(0)), "", False)
        return shape

    def form(self, task):
        return {
            name: self._file(value) if value in self._items else value
            for name, value in FORMS[task].items()
        }

    def run(self, task, url, token=None):
        """The exit code of the task, run in this process against that address."""
        form = [word for name, value in self.form(task).items() for word in (flag(name), value)]
        access = "--girderApiUrl", f"{url}/api/v1", "--girderToken", token or self.archive.token
        return main([task, *form, *access, self.item["largeImage"]["fileId"]])

    def check_sound(self):
        """The corrections stand, and all that passes for whole is so."""
        layer = layer_on(self.archive, self.item)
        assert DRAWN.key in layer.keys
        assert layer.history.rejected
        for deleted in layer.history.rejected:
            assert not union_of(layer.objects).intersects(deleted.geometry.centroid)
        assert fetch_model(ModelRegistry(self.archive, self.folder["_id"])).layers
        scores = self.archive.getItem(self.item["_id"])["meta"]["nephroloop"]
        assert scores["review"].keys() <= {
            m.name for m in read_current_layers(self.archive, self.item)
        }

    def files(self):
        items = self.archive.listItem(self.folder["_id"])
        return [file for item in items for file in self.archive.listFile(item["_id"])]

    def state(self):
        """What a person would find, less what differs between two copies of the folder."""
        archive, item = self.archive, self.archive.getItem(self.item["_id"])
        names = (file["name"].replace(self.folder["name"], "") for file in self.files())
        rounds = archive.get("annotation", {"itemId": item["_id"]})
        return {
            "files": Counter(re.sub(r"^(Model|Classifier) \d+ .*", r"\1", name) for name in names),
            "annotations": Counter(document["annotation"]["name"] for document in rounds),
            "layers": {
                m.name: (m.keys, m.awaits_review) for m in read_current_layers(archive, item)
            },
            "metadata": (sorted(item["meta"]), item["meta"]["nephroloop_columns"]),
            "model": ModelRegistry(archive, self.folder["_id"]).current_id(),
        }

    def _file(self, name):
        return next(self.archive.listFile(self._items[name]["_id"]))["_id"]
