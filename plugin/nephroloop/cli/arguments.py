"""Turn the options into command-line flags, for the commands and the Slicer tasks alike."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from nephroloop.errors import OptionError
from nephroloop.options.parameter import Kind, Options, flag, names


class Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Before Python 3.14, argparse takes the region -1,-1,-1,-1 for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{self.prog}:", f"{message}. See '{self.prog} --help'.")


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, names(text.strip("[]"))))


def switch(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


CONVERTERS: dict[Kind, Callable[[str], Any]] = {
    "text": str,
    "file": str,
    "directory": str,
    "names": names,
    "number": float,
    "numbers": numbers,
    "integer": int,
    "region": numbers,
    "switch": switch,
}
_METAVARS = {
    "file": "FILE",
    "names": "NAME,...",
    "number": "X",
    "integer": "N",
    "region": "X,Y,...",
}


def add_options(
    parser: argparse.ArgumentParser, *groups: type[Options], repeated: str = ""
) -> None:
    """The option `repeated` may be given several times, and is then a list."""
    for group in groups:
        for name, default, parameter in group.parameters():
            if parameter.kind == "switch":
                parser.add_argument(flag(name), dest=name, action="store_true", help=parameter.help)
                continue
            help_text = parameter.help + ("" if default is None else f" Default: {default}.")
            parser.add_argument(
                flag(name),
                dest=name,
                action="append" if name == repeated else "store",
                default=default,
                type=parameter.spelled if parameter.choices else CONVERTERS[parameter.kind],
                choices=parameter.choices or None,
                metavar=_METAVARS.get(parameter.kind),
                help=help_text.replace("%", "%%"),
            )


def add_out(parser: argparse.ArgumentParser, help_text: str) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help=help_text)
