"""The classes as a JavaScript module. The server plugin is installed without this package."""

import json

from nephroloop.annotations.classes import CLASSES
from nephroloop.annotations.formats.dsa import FORMAT_VERSION
from nephroloop.annotations.formats.dsa_elements import style_of
from nephroloop.annotations.formats.files import LABEL_SUFFIXES
from nephroloop.scoring.case_figures import STAIN_ORDER
from nephroloop.slides.files import SLIDE_SUFFIXES


def class_table() -> str:
    rows = (
        {"name": g.name, "layer": g.layer, "hotkey": g.hotkey, "style": style_of(g.name)}
        for g in CLASSES
    )
    return (
        "// Written by `make specs` from nephroloop/annotations/classes.py.\n\n"
        f"export const FORMAT_VERSION = {FORMAT_VERSION};\n\n"
        f"export const STAIN_ORDER = {json.dumps(STAIN_ORDER)};\n\n"
        f"export const SLIDE_SUFFIXES = {json.dumps(SLIDE_SUFFIXES)};\n\n"
        f"export const LABEL_SUFFIXES = {json.dumps(LABEL_SUFFIXES)};\n\n"
        "export const CLASSES = [\n" + "".join(f"  {json.dumps(row)},\n" for row in rows) + "];\n"
    )


if __name__ == "__main__":
    print(class_table(), end="")
