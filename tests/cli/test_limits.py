"""Input past a stated limit is refused by name, in little memory and time."""

import io
import json
import resource
import struct
import zipfile
import zlib

import numpy as np
import pytest
import tifffile
import xlsxwriter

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
    points = np.random.default_rng(0).integers(0, 1000, (50_000, 3)).tolist()
    return annotation({"type": "polyline", "closed": True, "points": points})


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


def swelling_zip(path):
    """Its directory says 3 GB."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("card.json", "{}")
        archive.getinfo("card.json").file_size = 3 * 1024**3
    path.write_bytes(content.getvalue())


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
    "scribble.json": (text(scribble), "crosses itself all over"),
    "huge.mask.png": (huge_png, "16,384"),
    "huge.png": (huge_png, "16,384"),
    "wide.tif": (wide_slide, "1,000,000"),
    "large.csv": (sparse(256 * 1024**2 + 1), "256 MB"),
    "cells.csv": (text(lambda: "," * 25_000_001), "25,000,000 cells"),
    "far.xlsx": (far_cell, "25,000,000 cells"),
    "swelling.xlsx": (swelling_zip, "over 2 GB"),
    "swelling.nlmodel": (swelling_zip, "over 2 GB"),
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
