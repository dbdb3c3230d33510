"""The `nephroloop` command. A subcommand imports the library only when it runs."""

from collections.abc import Sequence

from nephroloop import __version__
from nephroloop.cli import batch, convert, demo, evaluate, install, models, report, segment, train
from nephroloop.cli.arguments import Parser
from nephroloop.cli.console import run_command

_COMMANDS = {
    "segment": segment,
    "report": report,
    "train": train,
    "evaluate": evaluate,
    "convert": convert,
    "batch": batch,
    "install": install,
    "models": models,
    "demo": demo,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="nephroloop", description="Segment kidney biopsies. For research use only."
    )
    parser.add_argument("--version", action="version", version=f"nephroloop {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )

    def run() -> int:
        arguments = parser.parse_args(argv)
        return _COMMANDS[arguments.command].run(arguments)

    return run_command(run)
