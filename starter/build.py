"""Train the starter model from the public data in NEPHROLOOP_DATA. See docs/starter-model.md.

It writes a manifest, and hands it to `nephroloop train` with any further arguments.
"""

import csv
import json
import os
import sys
import tempfile
from pathlib import Path

from nephroloop.cli.main import main
from nephroloop.models.model import STARTER_PATH

LABELS = Path(__file__).resolve().parent / "labels"
RECIPE = ["--architecture", "unet-lite", "--encoder", "resnet18.a1_in1k", "--minutes", "30"]
RECIPE += ["--threads", "1"]
VALIDATION = {"HE_I_2_S_2", "PAS_I_4_S_2"}
CLASSES = "glomerulus;sclerotic glomerulus"
SOURCES = {
    "sections": {
        "label_source": "sections: HuBMAP's glomerulus outlines; that the rest holds no sclerotic "
        "glomerulus is model-labelled, and no pathologist has checked it",
        "credit": "NIH Human BioMolecular Atlas Program (HuBMAP); Jain et al. 2023. CC BY 4.0",
    },
    "fields": {
        "label_source": "fields: the data set's own masks of normal and sclerotic glomeruli",
        "credit": "Zenodo record 4299694; Gallego et al. 2021. CC BY 4.0",
    },
    "unlabelled": {
        "label_source": "scarred-kidney: model-labelled, and no pathologist has checked it",
        "credit": "Patoloji Atlasi, Serdar Balci, doi 10.5281/zenodo.6382734. CC BY 4.0",
    },
}


def write_manifest(data: Path, folder: Path) -> Path:
    with (data / "manifest.csv").open() as file:
        listed = [row for row in csv.DictReader(file) if row["split"] == "train"]
    scarred = {
        "image": "unlabelled/scarred-kidney.tif",
        "labels": LABELS / "scarred-kidney.geojson",
        "patient": "scarred-kidney",
        "um_per_px": "",
    }
    rows = []
    for row in (*listed, scarred):
        if (source := Path(row["image"]).parts[0]) in SOURCES:
            labels = data / row["labels"]
            rows.append(
                {
                    "image": data / row["image"],
                    "labels": with_doubtful(labels, folder) if source == "sections" else labels,
                    "split": "validation" if row["patient"] in VALIDATION else "train",
                    "patient": row["patient"],
                    "um_per_px": row["um_per_px"],
                    "classes": CLASSES,
                    **SOURCES[source],
                }
            )
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder / "manifest.csv"


def with_doubtful(labels: Path, folder: Path) -> Path:
    """A section's own labels, with `ignore` over all else that may be a glomerulus of any kind."""
    own, doubtful = (json.loads(path.read_bytes()) for path in (labels, LABELS / labels.name))
    own["features"] += doubtful["features"]
    (folder / labels.name).write_text(json.dumps(own))
    return folder / labels.name


if __name__ == "__main__":
    if "NEPHROLOOP_DATA" not in os.environ:
        sys.exit("Set NEPHROLOOP_DATA to the data's folder. See docs/starter-model.md.")
    with tempfile.TemporaryDirectory() as scratch:
        manifest = write_manifest(Path(os.environ["NEPHROLOOP_DATA"]).resolve(), Path(scratch))
        sys.exit(main(["train", str(manifest), "--out", str(STARTER_PATH), *RECIPE, *sys.argv[1:]]))
