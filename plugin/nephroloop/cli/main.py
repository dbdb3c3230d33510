"""The `nephroloop` command. A subcommand imports the library only when it runs."""

import sys
from collections.abc import Sequence
from importlib import import_module

from nephroloop import __version__
from nephroloop.cli.console import run_command
from nephroloop.cli.process import run_to_exit

COMMANDS = (
    "segment", "report", "measure", "train", "evaluate", "convert", "batch", "install",
    "train-classifier", "classify", "agree", "outcome", "models", "demo",
)  # fmt: skip


def start() -> int:
    return run_to_exit(main)


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    from nephroloop.cli.arguments import Parser  # Here, Ctrl-C is already one message.

    parser = Parser(
        prog="nephroloop", description="Segment kidney biopsies. For research use only."
    )
    parser.add_argument("--version", action="version", version=f"nephroloop {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    words = sys.argv[1:] if argv is None else argv
    names = words[:1] if words and words[0] in COMMANDS else COMMANDS  # All of them take 0.05 s.
    modules = {name: import_module(f"nephroloop.cli.{name.replace('-', '_')}") for name in names}
    for name, module in modules.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    arguments = parser.parse_args(words)
    return modules[arguments.command].run(arguments)
