"""The starter model on the real test splits, with default options, in int8 and unrounded."""

import tempfile
from dataclasses import replace

from benchmarks.data import labelled_slides, write_manifest
from nephroloop import evaluate
from nephroloop.datasets.labelled_slides import LabelledSlide

ANY, NORMAL, SCLEROTIC = "any", "glomerulus", "sclerotic glomerulus"
SETS = {"sections": [NORMAL], "fields": [ANY, NORMAL, SCLEROTIC], "biopsy-tiles": [ANY]}


def test_split(name: str) -> list[LabelledSlide]:
    """The tiles' one label is a glomerulus of any kind, so nothing is left unlabelled."""
    classes = {"complete_for": (NORMAL, SCLEROTIC)} if name == "biopsy-tiles" else {}
    return [replace(example, **classes) for example in labelled_slides("test", name)]


def main() -> None:
    print(f"{'':46}Dice    MCC    Object F1 (matched, false, missed)  Dice lost to int8")
    for name, groups in SETS.items():
        with tempfile.TemporaryDirectory() as folder:
            manifest = write_manifest(test_split(name), folder)
            runs = [
                evaluate(manifest, device=d, layers=["Glomeruli"])["layers"]["Glomeruli"]
                for d in ("cpu", "cpu-float")
            ]
        rows = {f"{name}, pooled": [run["pooled"] for run in runs]}
        if name == "sections":
            rows |= {p[0]["slide"]: p for p in zip(*(run["slides"] for run in runs), strict=True)}
        for title, results in rows.items():
            for group in groups:
                int8, exact = (result["classes"][group] for result in results)
                counts = ", ".join(
                    str(int8[f"objects_{k}"]) for k in ("matched", "false", "missed")
                )
                print(
                    f"{title:24}{group:22}{int8['dice']:.3f}   {int8['mcc']:.3f}  "
                    f"{int8['object_f1']:.3f} {f'({counts})':30}{exact['dice'] - int8['dice']:+.4f}"
                )


if __name__ == "__main__":
    main()
