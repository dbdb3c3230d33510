"""A table in memory, for Python's users."""

from typing import TYPE_CHECKING, Any

from nephroloop.plurals import counted

if TYPE_CHECKING:
    from pandas import DataFrame


class Rows(list[dict[str, Any]]):
    """A list of dictionaries, one for each row. Jupyter shows it as a table."""

    def to_dataframe(self) -> "DataFrame":
        """Convert the rows to a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(list(self))

    def __repr__(self) -> str:
        columns = len({name for row in self for name in row})
        return f"<Rows: {counted(len(self), 'row')}, {counted(columns, 'column')}>"

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html(max_rows=10, max_cols=14, show_dimensions=True)
