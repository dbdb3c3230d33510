"""Run a module or a script, and note where its threads were: sampled.py NOTES -m|-c WHAT ARGS...

It imports nothing of ours, and adds a line of JSON to the file NOTES.
"""

import json
import re
import runpy
import sys
import threading
import time
from collections import Counter

STAGES = "start-up", "reading", "network", "shapes", "upload"
_WAITING = {"wait", "_worker", "finish", "_wait_for_tstate_lock", "_shutdown"}
_RULES = (  # The first that fits any frame.
    ("start-up", r"importlib\._bootstrap|runtime\.py:open_runtime|model\.py:read_model"),
    ("reading", r"nephroloop/slides/|girder_client/__init__\.py:get$|client\.py:get_bytes"),
    ("upload", r"nephroloop/archive/client\.py|nephroloop/saving\.py"),
    ("network", r"_runtime\.py:|/torch/|/nncf/|training/(loop|patches)\.py"),
)


def stage_of(frame) -> str:
    places = []
    while frame:
        places.append(f"{frame.f_code.co_filename}:{frame.f_code.co_name}")
        frame = frame.f_back
    stack = "\n".join(places)
    return next((stage for stage, rule in _RULES if re.search(rule, stack, re.M)), "shapes")


def main() -> None:
    notes, how, what, *sys.argv[1:] = sys.argv[1:]
    seconds, start = Counter(), time.perf_counter()

    def sample() -> None:
        last = start
        while True:
            time.sleep(0.02)
            frames = sys._current_frames()
            del frames[threading.get_ident()]
            busy = [frame for frame in frames.values() if frame.f_code.co_name not in _WAITING]
            passed, last = (now := time.perf_counter()) - last, now
            for frame in busy:
                seconds[stage_of(frame)] += passed / len(busy)

    threading.Thread(target=sample, daemon=True).start()
    try:
        runpy.run_module(what, run_name="__main__") if how == "-m" else exec(what, {})
    finally:
        with open("/proc/self/status") as status, open(notes, "a") as file:  # noqa: PTH123
            peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) / 1024
            print(json.dumps({"seconds": dict(seconds), "megabytes": peak}), file=file)


if __name__ == "__main__":
    main()
