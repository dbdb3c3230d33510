"""Fuzz one reader, guided by coverage: guided.py READER SECONDS. Failing inputs go to out/fuzz."""

import logging
import random
import sys
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nephroloop"]):
    from nephroloop.annotations.formats import limits
    from tests.fuzz.mutation import mutated
    from tests.fuzz.readers import READERS


def mutate(content, most, seed):
    own = random.Random(seed)
    return (mutated(content, own) if own.random() < 0.8 else atheris.Mutate(content, most))[:most]


def main(name, seconds):
    (corpus := Path("out/fuzz", name)).mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(READERS[name].samples()):
        (corpus / f"sample-{number}").write_bytes(sample)

    def read(content):
        """It goes on after a failure, and keeps one input for each line of ours that fails."""
        try:
            READERS[name].survives(content)
        except Exception as error:  # noqa: BLE001
            frames = traceback.extract_tb(error.__traceback__)
            *_, last = frames[0], *(f for f in frames if "plugin/nephroloop" in f.filename)
            kept = corpus.with_name(f"failed-{name}-{Path(last.filename).stem}-{last.lineno}")
            if not kept.exists():
                kept.write_bytes(content)
                print(f"{kept}: {error!r:.200}", flush=True)

    logging.disable()
    # A few bytes of PNG can hold a million specks. Lower limits keep such runs short.
    limits.MAX_SHAPES, limits.MAX_VERTICES = 500, 50_000
    caps = f"-max_total_time={seconds}", "-max_len=30000", "-timeout=20", "-rss_limit_mb=2000"
    flags = *caps, f"-artifact_prefix={corpus.parent}/failed-{name}-", "-verbosity=0"
    atheris.Setup([name, str(corpus), *flags, "-print_final_stats=1"], read, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
