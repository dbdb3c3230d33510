"""A study's files: its page, its JSON, and each plot as SVG beside its data."""

import base64
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nephroloop.errors import NotFoundError
from nephroloop.report.html import render
from nephroloop.saving import as_path, save
from nephroloop.study.plots import AnyPlot
from nephroloop.study.result import Row, StudyResult, tables_in
from nephroloop.tables.rows import Rows
from nephroloop.tables.writing import to_csv

if TYPE_CHECKING:
    from pandas import DataFrame

FIGURES, TABLES = "-figures", "-tables"
"""The folders NAME-figures and NAME-tables hold the plots and tables of NAME.html."""
_TITLES = {
    "r2": "R²", "adjusted_r2": "adjusted R²", "icc": "ICC", "icc2_1": "ICC(2,1)", "auc": "AUC",
    "vif": "VIF", "chi2": "χ²", "chi2_p": "p of χ²", "wald": "Wald", "wald_p": "Wald p", "f": "F",
    "u": "U", "f1": "F1", "mean_f1": "mean F1", "sd_of_folds": "SD of folds",
    "cohen_kappa": "Cohen's kappa", "fleiss_kappa": "Fleiss' kappa",
}  # fmt: skip


@dataclass(repr=False)
class StudyReport(StudyResult):
    """The result of `agree` or `outcome`. Jupyter displays it as a page."""

    name: str = "study"

    @classmethod
    def of(cls, name: str, result: StudyResult, out: str | Path | None) -> "StudyReport":
        """With `out`, it is also saved there."""
        report = cls(**vars(result), name=name)
        if out is not None:
            report.save(out)
        return report

    def save(self, out: str | Path) -> Path:
        """Write the page, JSON, tables and figures into a folder, and return the page's path."""
        return Path(save_in_folder(as_path(out, "out"), self._files()))

    def to_dataframe(self, table: str) -> "DataFrame":
        """Return one table, by its key in the JSON, such as "pairs" or "linear"."""
        if table not in (tables := tables_in(self.to_json())):
            raise NotFoundError(f"The table {table!r}", f"is not among: {', '.join(tables)}.")
        return Rows(tables[table]).to_dataframe()

    def _files(self) -> dict[str, bytes]:
        return study_files(self.name, self.name.capitalize(), self)

    def _repr_html_(self) -> str:
        page = escape(self._files()[f"{self.name}.html"].decode())
        style = "width: 100%; height: 40rem; border: 0; background: white"
        return f'<iframe sandbox title="{self.name}" style="{style}" srcdoc="{page}"></iframe>'


class Figures:
    """The plots of the page `name`.html. Each is numbered and drawn as the page asks for it."""

    def __init__(self, name: str, with_data: bool = True) -> None:
        self._name, self._with_data, self._count = name, with_data, 0
        self.files: dict[str, bytes] = {}

    def __call__(self, plots: Sequence[AnyPlot]) -> Iterator[tuple[str, str, str]]:
        """Each one's URL, caption and kind."""
        from nephroloop.report.study_figures import to_svg

        for plot in plots:
            self._count += 1
            stem = f"{self._name}{FIGURES}/{self._count:02}-{plot.kind}"
            self.files[f"{stem}.svg"] = svg = to_svg(plot)
            self.files |= {f"{stem}.csv": to_csv(plot.rows())} if self._with_data else {}
            url = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            yield url, f"Figure {self._count}. {plot.caption}", plot.kind


def study_files(name: str, heading: str, result: StudyResult) -> dict[str, bytes]:
    """By path: the tables and plots, then `name`.json, and last `name`.html."""
    document, figures = _finite(result.to_json()), Figures(name, result.shares_plot_data)
    page = render("study.html", heading=heading, result=result, titled=_titled, figures=figures)
    files = {f"{name}{TABLES}/{key}.csv": to_csv(rows) for key, rows in tables_in(document).items()}
    files |= figures.files
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return files | {f"{name}.json": text.encode(errors="replace"), f"{name}.html": page}


def save_in_folder(folder: Path, files: Mapping[str, bytes]) -> str:
    """Returns the path of the last file, which is the page."""
    page = folder / list(files)[-1]
    # An earlier run may have had more plots and tables, which would pass for this one's.
    for old in page.with_name(page.stem + FIGURES).glob("[0-9][0-9]*-*"):
        if old.suffix in (".svg", ".csv"):
            old.unlink()
    with suppress(OSError, ValueError, AttributeError):
        earlier = tables_in(json.loads(page.with_suffix(".json").read_bytes()))
        for old in page.with_name(page.stem + TABLES).glob("*.csv"):
            if old.stem in earlier:
                old.unlink()
    for name, content in files.items():
        save(folder / name, content)
    return str(page)


def _titled(rows: list[Row]) -> list[Row]:
    """As the page shows them. A column that is empty all the way down is left out."""
    filled = {key for row in rows for key, cell in row.items() if cell is not None}
    return [{_TITLES.get(k, k): cell for k, cell in row.items() if k in filled} for row in rows]


def _finite(value: Any) -> Any:
    """JSON has no infinity, which a perfect fit's F is."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
