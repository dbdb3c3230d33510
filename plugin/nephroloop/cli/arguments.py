"""Turn the options into command-line flags, for the commands and the Slicer tasks alike."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from nephroloop.errors import OptionError
from nephroloop.options import Kind, Options, flag


class Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Before Python 3.14, argparse takes the region -1,-1,-1,-1 for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{self.prog}:", f"{message}. See '{self.prog} --help'.")


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, names(text.strip("[]"))))


CONVERTERS: dict[Kind, Callable[[str], Any]] = {
    "text": str,
    "file": str,
    "directory": str,
    "names": names,
    "number": float,
    "integer": int,
    "region": numbers,
}
_METAVARS = {
    "file": "FILE",
    "names": "NAME,...",
    "number": "X",
    "integer": "N",
    "region": "X,Y,...",
}


def add_options(parser: argparse.ArgumentParser, *groups: type[Options]) -> None:
    for group in groups:
        for name, default, parameter in group.parameters():
            shown = default is not None
            parser.add_argument(
                flag(name),
                dest=name,
                default=default,
                type=CONVERTERS[parameter.kind],
                choices=parameter.choices or None,
                metavar=_METAVARS.get(parameter.kind),
                help=parameter.help + (f" Default: {default}." if shown else ""),
            )
