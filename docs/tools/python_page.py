"""The Python reference, from the docstrings of `nephroloop.*` and of the classes they return."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import griffe

import nephroloop
from docs.tools.markdown import code, page, prose, table
from nephroloop.progress import silent

# Each class that a user meets, with the members that are meant for users.
CLASSES = {
    "Segmenter": "segment",
    "slides.slide:Slide": "name width height um_per_px stain to_array",
    "annotations.slide_layers:Layers": "names slide __geo_interface__ get to_dataframe plot",
    "annotations.layer:Layer": "name objects classes of mask crops crop_masks",
    "annotations.layer:Shape": "group geometry area_um2 confidence undecided by_model",
    "scoring.scores:Scores": "status summary is_provisional to_json to_dataframe",
    "tables.rows:Rows": "to_dataframe",
    "workflows.write_results:Results": "scores report",
    "report.cohort_files:Cohort": "rows cases failed table page summary",
    "workflows.measure_cohort:MeasuredCohort": "objects failed table medians",
    "report.study:StudyReport": "summary figures to_json to_dataframe save",
    "report.evaluation:Evaluation": "to_dataframe save",
    "training.trainer:TrainingResult": "model passed message",
    "models.model:Model": "card",
    "study.classifiers.classifier:Classifier": "card held_out",
    "study.classifiers.predictions:Prediction": "diagnosis confidence probabilities flags summary",
    "InputError": "",
}


def python_page() -> str:
    public = {name: getattr(nephroloop, name) for name in sorted(nephroloop.__all__)}
    functions = {name: own for name, own in public.items() if inspect.isfunction(own)}
    return page(
        "Python",
        "For a first tour, see [Python and notebooks](../getting-started/python.md). `help()`\n"
        "shows the same text as this page, with each argument's type.",
        "## Functions",
        *(
            block
            for name, own in functions.items()
            for block in (f"### {name}", *_callable(f"nephroloop.{name}", own))
        ),
        "## Classes",
        *(block for path, members in CLASSES.items() for block in _class(path, members.split())),
    )


def _class(path: str, members: list[str]) -> Iterator[str]:
    cls = resolve_name(f"nephroloop.{path}")
    methods = [name for name in members if inspect.isfunction(getattr(cls, name, None))]
    yield f"### The {cls.__name__} class"
    if cls is nephroloop.Segmenter:
        yield from _callable("nephroloop.Segmenter", cls)
    else:
        yield from _docstring(cls)
    if attributes := [name for name in members if name not in methods]:
        yield table(("Attribute", "Meaning"), ((f"`{n}`", _attribute(cls, n)) for n in attributes))
    for name in methods:
        yield f"#### {cls.__name__}.{name}"
        yield from _callable(name, getattr(cls, name))


def _callable(name: str, function: Callable[..., object]) -> Iterator[str]:
    arguments = [
        own.replace(annotation=own.empty)
        for own in inspect.signature(function).parameters.values()
        if own.name != "self"
    ]
    # A function that is a default, as `silent` is for `progress`, has its address in its repr.
    call = str(inspect.Signature(arguments)).replace(repr(silent), "silent")
    yield code("text", textwrap.fill(name + call, 88, subsequent_indent=" " * 4))
    yield from _docstring(function, [own.name for own in arguments])


def _docstring(owner: Callable[..., object], arguments: list[str] | None = None) -> Iterator[str]:
    text = inspect.cleandoc(owner.__doc__ or "")
    sections = griffe.Docstring(text).parse("google", warnings=False, returns_multiple_items=False)
    parts = {section.kind.name: section.value for section in sections}
    if "text" not in parts:
        raise ValueError(f"{owner.__qualname__} needs a docstring.")
    yield from map(prose, parts["text"].split("\n\n"))
    described = {
        own.name: own.description
        for own in (*parts.get("other_parameters", ()), *parts.get("parameters", ()))
    }
    if described:
        if missing := set(arguments or ()) - set(described):
            raise ValueError(f"The docstring of {owner.__qualname__} lacks {sorted(missing)}.")
        rows = ((f"`{name}`", prose(described[name])) for name in arguments or ())
        yield table(("Argument", "Meaning"), rows)
    for returned in parts.get("returns", ()):
        yield f"**Returns**{_returned_class(owner)}: {prose(returned.description)}"
    for error in parts.get("raises", ()):
        yield f"**Raises** `{error.annotation}`: {prose(error.description)}"
    if example := parts.get("admonition"):
        yield code("pycon", example.description)


def _returned_class(function: Callable[..., object]) -> str:
    name = getattr(inspect.signature(function).return_annotation, "__name__", "")
    is_listed = any(path.endswith(f":{name}") for path in CLASSES)
    return f" [`{name}`](#the-{name.lower()}-class)" * is_listed


def _attribute(cls: type, name: str) -> str:
    """Python keeps no docstring of a dataclass's field, so it is read from the source."""
    for base in (own for own in cls.__mro__ if own.__module__.startswith("nephroloop")):
        member = _source_of(inspect.getfile(base))[base.__name__].members.get(name)
        if member and member.docstring:
            return prose(member.docstring.value)
    raise ValueError(f"{cls.__name__}.{name} needs a docstring.")


@cache
def _source_of(path: str) -> griffe.Module:
    return griffe.visit("module", Path(path), Path(path).read_text())
