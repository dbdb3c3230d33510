"""How an option is declared and checked."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeVar

from nephroloop.errors import OptionError

Kind = Literal[
    "text", "names", "number", "numbers", "integer", "file", "directory", "region", "switch"
]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Parameter:
    """How an option is shown and checked."""

    label: str
    help: str
    kind: Kind = "text"
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None

    def spelled(self, text: str) -> str:
        """A choice as we write it, whatever its case."""
        return next((c for c in self.choices if c.casefold() == text.strip().casefold()), text)

    def converted(self, name: str, value: Any) -> Any:
        """A value as a program may give it, in the form that a command's argument has."""
        if self.kind == "names":
            if isinstance(value, Mapping):
                return tuple(f"{key}={own}" for key, own in value.items())
            is_list = isinstance(value, Iterable) and not isinstance(value, str)
            return tuple(map(str, value)) if is_list else names(str(value))
        if self.kind in ("region", "numbers"):
            numbers = tuple(value) if isinstance(value, Iterable) else (None,)
            if not all(isinstance(number, Real) for number in numbers):
                raise OptionError(flag(name), f"is {value!r:.60}. Give a list of numbers.")
            return tuple(map(float, numbers))
        if self.kind in ("number", "integer"):
            if not isinstance(value, Real if self.kind == "number" else Integral):
                whole = "whole " * (self.kind == "integer")
                raise OptionError(flag(name), f"is {value!r:.60}. Give a {whole}number.")
            return int(value) if isinstance(value, Integral) else float(value)
        return self.spelled(str(value)) if self.kind == "text" else value

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise OptionError(flag(name), f"is {value!r}. Choose from {', '.join(self.choices)}.")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise OptionError(flag(name), f"is {value}. Give a number from {low:g} to {high:g}.")


def flag(name: str) -> str:
    """The command-line spelling. Python cannot have an option called `from`."""
    return "--from" if name == "parent" else "--" + name.replace("_", "-")


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def option(default: Any, *args: Any, **kwargs: Any) -> Any:
    return field(default=default, metadata={"parameter": Parameter(*args, **kwargs)})


def same_as(group: Any, name: str) -> Any:
    """An option of another group."""
    original = group.__dataclass_fields__[name]
    return field(default=original.default, metadata=original.metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, checked once when it is made."""

    def __post_init__(self) -> None:
        for name, default, parameter in self.parameters():
            if (value := getattr(self, name)) is None:
                object.__setattr__(self, name, default)
            else:
                object.__setattr__(self, name, value := parameter.converted(name, value))
                parameter.check(name, value)

    @classmethod
    def parameters(cls) -> list[tuple[str, Any, Parameter]]:
        """The name, default and description of each option."""
        return [(f.name, f.default, f.metadata["parameter"]) for f in fields(cls)]

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that belong to this group."""
        return {name: values[name] for name, _, _ in cls.parameters() if name in values}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """This group, from a command's arguments or a function's `locals()`."""
        return cls(**cls.pick(values))


def documents_options(*groups: type[Options]) -> Callable[[Function], Function]:
    """Add each option's help to the docstring of a function that takes it as a keyword."""

    def decorate(function: Function) -> Function:
        lines = [
            textwrap.fill(
                f"{name}: {parameter.help}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8
            )
            for group in groups
            for name, _, parameter in group.parameters()
        ]
        text = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = "\n".join([text, "", "Keyword Args:", *lines])
        return function

    return decorate
