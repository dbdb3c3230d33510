"""The reference pages of the commands and the tasks, from their options."""

import argparse
from collections.abc import Iterator
from importlib import import_module

from docs.tools.markdown import code, page, prose, table
from nephroloop.cli.arguments import Parser
from nephroloop.cli.main import COMMANDS
from nephroloop.options.parameter import Parameter
from nephroloop.tasks.main import TASKS
from nephroloop.tasks.spec import Task


def commands_page() -> str:
    return page(
        "Commands",
        "This page has the same text as each command's `--help`. For examples, start with\n"
        "[Segment slides](../how-to/segment.md). `nephroloop --version` prints the version.",
        *(block for name in COMMANDS for block in _command(name)),
    )


def tasks_page() -> str:
    return page(
        "Tasks",
        "These are the forms under **Analyses > nephroloop > latest**. A script sends each field\n"
        "by its name. Every task also takes `slide`, `girderApiUrl` and `girderToken`, which the\n"
        "viewer fills in. See [Use the archive's tasks](../how-to/archive-tasks.md).",
        *(block for task in TASKS.values() for block in _task(task)),
    )


def _command(name: str) -> Iterator[str]:
    module, parser = import_module(f"nephroloop.cli.{name.replace('-', '_')}"), Parser()
    module.add_arguments(parser)
    actions = [action for action in parser._actions if action.dest != "help"]
    needed = [_usage(own) for own in actions if own.required or not own.option_strings]
    options = ["[options]"] * (len(needed) < len(actions))
    yield f"## {name}"
    yield prose(module.__doc__ or "")
    yield code("text", " ".join(["nephroloop", name, *needed, *options]))
    rows = (
        (f"`{_usage(own)}`", prose((own.help or "") % {}) + _choices(own.choices))
        for own in actions
    )
    yield table(("Argument", "Meaning"), rows)


def _usage(action: argparse.Action) -> str:
    value = str(action.metavar or action.dest.upper())
    if action.option_strings:
        return action.option_strings[-1] + f" {value}" * (action.nargs != 0)
    return {"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(str(action.nargs), "{}").format(value)


def _task(task: Task) -> Iterator[str]:
    yield f"## {task.name}"
    yield prose(task.description)
    fields = sorted(task.parameters, key=lambda own: own[0] not in task.visible)
    rows = [
        (own.label + " (advanced)" * (name not in task.visible), f"`{name}`", _field(own, default))
        for name, default, own in fields
    ]
    if rows:
        yield table(("Field", "Name", "Meaning"), rows)


def _field(parameter: Parameter, default: object) -> str:
    has_default = default is not None and parameter.kind != "switch"
    text = prose(parameter.help) + f" Default: {default}." * has_default
    return text + _choices(parameter.choices)


def _choices(choices: tuple[str, ...] | None) -> str:
    return f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
