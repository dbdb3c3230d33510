"""Input past a stated limit is refused by name, in little memory and time."""

import base64
import io
import json
import resource
import struct
import zipfile
import zlib

import numpy as np
import pytest
import shapely
import tifffile
import xlsxwriter
from PIL import Image, PngImagePlugin

from tests.helpers import run_python

LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


def text(make):
    return lambda path: path.write_text(make())


def sparse(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def annotation(*elements):
    return json.dumps({"name": "glomerulus", "elements": elements})


def scribble():
    return np.random.default_rng(0).integers(0, 1000, (50_000, 2)).tolist()


def noted_scribble(path):
    marks, note = [shapely.to_geojson(shapely.Polygon(scribble()))], PngImagePlugin.PngInfo()
    note.add_text("nephroloop", json.dumps({"reviewed": marks}))
    Image.new("L", (9, 9)).save(path, pnginfo=note)


def labelme_mask():
    Image.new("1", (4097, 4096)).save(picture := io.BytesIO(), "PNG")
    mask = {"shape_type": "mask", "mask": base64.b64encode(picture.getvalue()).decode()}
    return json.dumps({"shapes": [mask | {"label": "ifta", "points": [[0, 0], [9, 9]]}]})


def huge_png(path):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b""))


def wide_slide(path):
    tiles = (b"" for _ in range(2_048_000 // 256))
    layout = {"shape": (256, 2_048_000, 3), "dtype": "uint8", "tile": (256, 256)}
    tifffile.imwrite(path, tiles, compression="jpeg", metadata=None, **layout)


def far_cell(path):
    with xlsxwriter.Workbook(path) as workbook:
        (sheet := workbook.add_worksheet()).write_row(0, 0, ["case", "A", "B"])
        sheet.write(1_000_000, 16_000, "x")


def swelling(size):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("card.json", "{}")
            archive.getinfo("card.json").file_size = size

    return write


CASES = {
    "large.geojson": (sparse(1024**3 + 1), "over 1 GB"),
    "shapes.json": (text(lambda: annotation(*[{}] * 500_001)), "over 500,000 shapes"),
    "vertices.json": (text(lambda: "[" + "[1,1]," * 10_000_001 + "0]"), "10,000,000 vertices"),
    "deep.json": (text(lambda: "[" * 100_000 + "]" * 100_000), "nests too deep"),
    "deep.xml": (text(lambda: "<a>" * 100_000 + "</a>" * 100_000), "nests over 100 deep"),
    "laughs.xml": (
        text(lambda: f'<!DOCTYPE a [<!ENTITY e0 "a">{LAUGHS}]><a>&e12;</a>'),
        "entities",
    ),
    "file.xml": (
        text(lambda: '<!DOCTYPE a [<!ENTITY e SYSTEM "file.xml">]><a>&e;</a>'),
        "entities",
    ),
    "scribble.json": (
        text(lambda: annotation({"type": "polyline", "closed": True, "points": scribble()})),
        "crosses itself all over",
    ),
    "scribble.mask.png": (noted_scribble, "crosses itself all over"),
    "labelme.json": (text(labelme_mask), "4,096"),
    "huge.mask.png": (huge_png, "16,384"),
    "huge.png": (huge_png, "16,384"),
    "wide.tif": (wide_slide, "1,000,000"),
    "large.csv": (sparse(256 * 1024**2 + 1), "256 MB"),
    "cells.csv": (text(lambda: "," * 25_000_001), "25,000,000 cells"),
    "far.xlsx": (far_cell, "25,000,000 cells"),
    "swelling.xlsx": (swelling(3 * 1024**3), "over 2 GB"),
    "card.nlmodel": (swelling(65 * 1024**2), "over 64 MB"),
    "swelling.nlmodel": (swelling(3 * 1024**3), "over 2 GB"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1024**3,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def command_for(name):
    if name.endswith(".nlmodel"):
        return "models", name
    if name.endswith((".csv", ".xlsx")):
        return "agree", name, "--out", "out"
    if name.endswith(("json", ".xml", ".mask.png")):
        return "convert", name, "out.json"
    return "segment", name, "--um-per-px", "1", "--threads", "1", "--out", "out"


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(name, tmp_path):
    write, cause = CASES[name]
    write(tmp_path / name)
    result = run_python("-m", "nephroloop", *command_for(name), cwd=tmp_path, preexec_fn=capped)
    message = result.stderr.splitlines()[-1]
    assert (result.returncode, message.split()[0]) == (2, name), result.stderr
    assert cause in message


def test_a_mask_at_the_limit_is_converted_in_under_1_gb(tmp_path):
    (mask := Image.new("L", (16_384, 16_384))).paste(1, (8000, 8000, 8200, 8200))
    mask.save(tmp_path / "a.mask.png", compress_level=1)
    command = "-m", "nephroloop", "convert", "a.mask.png", "a.geojson"
    result = run_python(*command, cwd=tmp_path, preexec_fn=capped)
    assert result.stdout.startswith("1 shape"), result.stderr
