"""The options that say how to read a table, where the table itself does not settle it."""

from collections.abc import Sequence
from dataclasses import dataclass

from nephroloop.errors import OptionError
from nephroloop.options.choices import AUTO
from nephroloop.options.parameter import Options, option


@dataclass(frozen=True, kw_only=True)
class TableOptions(Options):
    sheet: str | None = option(
        None,
        "Sheet",
        "The workbook's sheet to read. By default, the only visible one with a table.",
    )
    header_row: int | None = option(
        None,
        "Header row",
        "The number of the row with the columns' titles. By default, it is found by the title of "
        "the id column.",
        "integer",
        limits=(1, 1_000_000),
    )
    hidden_rows: str = option(
        "refuse",
        "Hidden rows",
        "What to do with a workbook's hidden or filtered rows.",
        choices=("refuse", "read", "skip"),
    )
    columns: Sequence[str] | None = option(
        None,
        "Columns",
        "Your table's titles for the columns that nephroloop looks for, such as patient=MRN.",
        "names",
    )
    missing: Sequence[str] | None = option(
        None,
        "Missing",
        "Codes that stand for a missing value, such as 999, or age=99 for one column. Give "
        "'none' if a value that looks like such a code is real.",
        "names",
    )
    decimal: str = option(
        AUTO,
        "Decimal mark",
        "How to read a number such as 1,234.",
        choices=(AUTO, "point", "comma"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for pair in self.columns or ():
            if "=" not in pair:
                raise OptionError("--columns", f"has {pair!r}. Write each as in patient=MRN.")
