"""A task's form, as the XML that the archive reads, and the parser for what the form sends."""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from nephroloop import __version__
from nephroloop.cli.arguments import CONVERTERS, Parser
from nephroloop.errors import OptionError
from nephroloop.options.parameter import Options, Parameter, flag
from nephroloop.tasks.job import Job

# The archive fills these two in, if they have exactly these names and are sent empty.
_CREDENTIALS = {"girderApiUrl": "Archive address", "girderToken": "Archive token"}
_BY_ID = {"reference": "_girder_id_"}


@dataclass(frozen=True)
class Task:
    """A task takes the open slide by its id, so the worker never downloads it."""

    name: str
    description: str
    options: tuple[type[Options], ...]
    visible: tuple[str, ...]
    """The options that the form shows at first. The rest are under Advanced."""
    run: Callable[[Job], None]

    @property
    def parameters(self) -> list[tuple[str, Any, Parameter]]:
        return [parameter for group in self.options for parameter in group.parameters()]

    def to_xml(self) -> str:
        root = _element(
            None,
            "executable",
            category="nephroloop",
            title=self.name,
            description=self.description,
            version=__version__,
            license="Apache-2.0",
        )
        main = _element(root, "parameters", label=self.name, description=self.description)
        advanced = _element(
            root, "parameters", {"advanced": "true"}, label="Advanced", description="Rarely needed."
        )
        _element(
            main, "image", _BY_ID,
            name="slide", label="Slide", description="The slide.", channel="input", index="0",
        )  # fmt: skip
        for name, default, parameter in self.parameters:
            _add_field(main if name in self.visible else advanced, name, default, parameter)
        for name, label in _CREDENTIALS.items():
            help_text = "Leave it empty: the archive fills it in."
            _element(
                advanced, "string", name=name, longflag=name, label=label, description=help_text,
                default="",
            )  # fmt: skip
        indent(root)
        return tostring(root, "us-ascii", xml_declaration=False).decode()

    def parse(self, argv: Sequence[str]) -> argparse.Namespace:
        """An option that is left out, or sent empty, has its default."""
        parser = Parser(prog=f"nephroloop-task {self.name}", description=self.description)
        parser.add_argument("slide", help="The id of the slide's file.")
        for name in _CREDENTIALS:
            parser.add_argument(f"--{name}", default="")
        for name, _, parameter in self.parameters:
            parser.add_argument(flag(name), dest=name, default="", help=parameter.help)
        arguments = parser.parse_args(argv)
        for name, default, parameter in self.parameters:
            text = getattr(arguments, name).strip()
            try:
                setattr(arguments, name, CONVERTERS[parameter.kind](text) if text else default)
            except ValueError as error:
                raise OptionError(flag(name), f"is {text!r}. {parameter.help}") from error
        if not (arguments.girderApiUrl and arguments.girderToken):
            raise OptionError(
                "girderApiUrl and girderToken",
                "were left out. Send both as empty strings, and the archive fills them in.",
            )
        for group in self.options:
            group.of(vars(arguments))
        return arguments

    def in_form_words(self, message: str) -> str:
        """Name an option as the form does, not by its flag."""
        for name, _, parameter in self.parameters:
            place = "" if name in self.visible else " (under Advanced)"
            message = re.sub(rf"{flag(name)}(?![\w-])", f'"{parameter.label}"{place}', message)
        return message


def _add_field(group: Element, name: str, default: Any, parameter: Parameter) -> None:
    texts = {
        "name": name,
        "longflag": flag(name).removeprefix("--"),
        "label": parameter.label,
        "description": parameter.help,
    }
    if parameter.kind in ("file", "directory"):
        _element(group, parameter.kind, _BY_ID, **texts, channel="input")
    elif parameter.kind == "region":
        shapes = {"shapes": "rectangle,polygon,multipolygon"}
        _element(group, "region", shapes, **texts, default="-1,-1,-1,-1")
    elif parameter.kind == "switch":
        _element(group, "boolean", **texts, default=str(default).lower())
    elif parameter.choices:
        field = _element(group, "string-enumeration", **texts, default=default)
        for choice in parameter.choices:
            SubElement(field, "element").text = choice
    else:  # Numbers too: the viewer's number fields cannot be left empty.
        _element(group, "string", **texts, default="" if default is None else str(default))


def _element(
    parent: Element | None, tag: str, attributes: dict[str, str] | None = None, /, **texts: str
) -> Element:
    element = Element(tag, attributes or {})
    for child, text in texts.items():
        SubElement(element, child).text = text
    if parent is not None:
        parent.append(element)
    return element
