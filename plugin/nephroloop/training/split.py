"""Hold tissue out for validation: whole patients where possible, and strips of slides where not.

What is held out once stays so through the model's whole line, and is never trained on.
"""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import shapely

from nephroloop.models.card import TrainingRecord
from nephroloop.tables.ids import id_key
from nephroloop.training.example import TrainingExample, is_enough_to_validate

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.2
_FEWEST = 4  # Objects that a person checked. Fewer are no evidence, and better learned from.


@dataclass(frozen=True)
class Split:
    training: list[TrainingExample]
    validation: list[TrainingExample]
    by_patient: bool
    """False where only strips of the training slides are held out, which is weaker evidence."""
    record: TrainingRecord
    """The ancestors' record, with this split added."""

    @property
    def held_whole(self) -> list[TrainingExample]:
        whole = self.record.validation_fingerprints
        return [example for example in self.validation if example.slide.is_among(whole)]


def split_examples(examples: Sequence[TrainingExample], ancestors: TrainingRecord) -> Split:
    patients = _by_patient(examples)
    trained = {p for p, own in patients.items() if any(_was_trained(m, ancestors) for m in own)}
    held = {p for p, own in patients.items() if any(_is_held(m, ancestors) for m in own)} - trained
    if not any(example.for_validation for example in examples):
        held |= _choose(patients, held, trained)
    whole = [example for patient in sorted(held) for example in patients[patient]]
    can_validate = is_enough_to_validate(whole)
    training, strips, cuts = [], [], dict(ancestors.validation_strips)
    for example in (example for example in examples if example not in whole):
        slide = example.slide
        if _is_held(example, ancestors):
            logger.warning(
                "%s is left out: it is for validation, but its patient was trained on.", slide.name
            )
            continue
        is_new = not slide.is_among(ancestors.training_fingerprints)
        adds_evidence = not whole or (len(example.reviewed_objects) >= _FEWEST and not can_validate)
        if is_new and adds_evidence and (cut := _strip_edge(example)):
            cuts[slide.fingerprint] = cut
        if cut := next((x for stored, x in cuts.items() if slide.has_fingerprint(stored)), None):
            strips.append(example.within(shapely.box(cut, 0, slide.width, slide.height)))
            example = example.within(shapely.box(0, 0, cut, slide.height))
        training.append(example)
    by_patient = bool(whole) and (can_validate or not is_enough_to_validate(strips))
    return Split(training, whole + strips, by_patient, _record(ancestors, training, whole, cuts))


def unseen_by_network(
    examples: Sequence[TrainingExample], record: TrainingRecord
) -> list[list[TrainingExample]]:
    """The examples of each patient that no weight was fitted to."""
    return [
        own
        for _, own in sorted(_by_patient(examples).items())
        if any(example.slide.is_among(record.calibration_fingerprints) for example in own)
        or not any(_was_trained(example, record) for example in own)
    ]


def _by_patient(examples: Sequence[TrainingExample]) -> dict[str, list[TrainingExample]]:
    """A slide with no patient named is its own, and so are its copies."""
    named = {
        example.slide.fingerprint: id_key(example.patient)
        for example in examples
        if example.patient
    }
    patients: dict[str, list[TrainingExample]] = {}
    for example in examples:
        fingerprint = example.slide.fingerprint
        patients.setdefault(named.get(fingerprint, fingerprint), []).append(example)
    return patients


def _was_trained(example: TrainingExample, record: TrainingRecord) -> bool:
    known = example.slide.is_among(record.training_fingerprints)
    return known or id_key(example.patient) in map(id_key, record.training_patients)


def _is_held(example: TrainingExample, record: TrainingRecord) -> bool:
    known = example.slide.is_among(record.validation_fingerprints)
    is_patients = id_key(example.patient) in map(id_key, record.validation_patients)
    return known or example.for_validation or is_patients


def _choose(
    patients: dict[str, list[TrainingExample]], held: set[str], trained: set[str]
) -> set[str]:
    """More patients, up to about a fifth of the truth. Those with reviewed regions go first."""
    sizes = {patient: sum(example.size for example in own) for patient, own in patients.items()}
    reviewed = {p for p, own in patients.items() if any(m.reviewed_objects for m in own)}
    total, chosen = sum(sizes.values()), set(held)
    candidates = patients.keys() - held - trained
    for patient in sorted(candidates, key=lambda p: (p not in reviewed, zlib.crc32(p.encode()))):
        size, so_far = sizes[patient], sum(sizes[p] for p in chosen)
        is_needed = so_far < _FEWEST or (patient in reviewed and not chosen & reviewed)
        is_nearer = so_far + size / 2 < _HELD_OUT_SHARE * total
        if size and so_far + size <= total / 2 and (is_needed or is_nearer):
            chosen.add(patient)
    return chosen if sum(sizes[p] for p in chosen) >= _FEWEST else set()


def _strip_edge(example: TrainingExample) -> float | None:
    """An x between two objects, with about a quarter of them to its right."""
    objects = max(example.reviewed_objects, example.corrections, key=len)
    centres = sorted(outline.centroid.x for outline in objects)
    if len(centres) < _FEWEST:
        return None
    first = len(centres) * 3 // 4
    return round((centres[first - 1] + centres[first]) / 2, 1)


def _record(
    past: TrainingRecord,
    training: list[TrainingExample],
    held: list[TrainingExample],
    cuts: dict[str, float],
) -> TrainingRecord:
    added: dict[str, list] = {
        "training_slides": [example.slide.name for example in training],
        "training_fingerprints": [example.slide.fingerprint for example in training],
        "training_patients": [example.patient for example in training],
        "validation_slides": [example.slide.name for example in held],
        "validation_fingerprints": [example.slide.fingerprint for example in held],
        "validation_patients": [example.patient for example in held],
        "label_sources": [example.label_source for example in training],
        "credits": [example.credit for example in training],
        "appearances": [example.slide.appearance for example in (*training, *held)],
    }
    joined: dict = {
        name: tuple(dict.fromkeys(filter(None, (*getattr(past, name), *values))))
        for name, values in added.items()
    }
    return replace(past, validation_strips=cuts, **joined)
