"""How an option is declared and checked."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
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
        for name, _, parameter in self.parameters():
            if (value := getattr(self, name)) is not None:
                if parameter.kind == "names" and isinstance(value, str):
                    object.__setattr__(self, name, value := names(value))
                if parameter.choices:
                    object.__setattr__(self, name, value := parameter.spelled(str(value)))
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
