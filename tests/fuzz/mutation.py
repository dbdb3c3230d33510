"""Changes to a file that keep enough of its structure to reach past its parser."""

import json
import re

_VALUES = (
    None, True, 0, -1, 0.5, 1e-320, 1e9, 1e308, 2**70, float("nan"), "", "x", "\ud800", "\0",
    "reviewed", "ignore", "cortex", "Glomeruli", "POINT (1 1)", [], [[]], [0, 0], [1, 2, 3], {},
    {"type": "Point", "coordinates": [1, 1]}, '{"type": "Point", "coordinates": [1, 1]}',
)  # fmt: skip
_WORDS = (
    b"",
    b"0",
    b"-1",
    b"1",
    b"2",
    b"5",
    b"nan",
    b"1e999",
    b"9" * 30,
    b"x y",
    b"reviewed",
    b"\xff",
)


def mutated(content, random):
    try:
        root = [json.loads(content)]
    except (ValueError, RecursionError):
        return _with_other_bytes(content, random)
    holder, key = _any_place(root, random)
    if holder is not root and random.random() < 0.2:
        del holder[key]
    elif random.random() < 0.25:
        donor, other = _any_place(root, random)
        holder[key] = json.loads(json.dumps(donor[other]))
    else:
        holder[key] = random.choice(_VALUES)
    return json.dumps(root[0]).encode()


def _any_place(root, random):
    holder, key = root, 0
    while holder[key] and isinstance(holder[key], list | dict) and random.random() < 0.93:
        holder = holder[key]
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    return holder, key


def _with_other_bytes(content, random):
    words = list(re.finditer(rb'(?<==")[^"]*|(?<=[;,\n])[^;,\n]*', content))
    if words and random.random() < 0.5:
        word = random.choice(words)
        return content[: word.start()] + random.choice(_WORDS) + content[word.end() :]
    place = random.randrange(min(len(content), random.choice((400, 10**9))) + 1)
    return (
        content[:place]
        + bytes([random.choice((0, 1, 255, random.randrange(256)))])
        + content[place + 1 :]
    )
