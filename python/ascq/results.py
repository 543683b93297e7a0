"""Tables and reports."""

from __future__ import annotations

import html
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _engine

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

ROWS_SHOWN = 40


class Rows:
    """A table, which pandas, Polars, DuckDB and pyarrow take with no copy.

    A result of over 200,000 rows is streamed, and its query runs again for each reader after the first.
    """

    def __init__(self, rows: _engine.Rows) -> None:
        self._rows = rows

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return self._rows.columns

    def collect(self) -> Rows:
        """The same rows, all in memory."""
        return Rows(self._rows.collected())

    def to_list(self) -> list[dict[str, Any]]:
        """A dict for each row, with the values of `--format json`. It needs no other package."""
        rows: list[dict[str, Any]] = json.loads(self._rows.json())
        return rows

    def to_arrow(self) -> pyarrow.Table:
        """A pyarrow table."""
        import pyarrow

        return pyarrow.table(self.collect())

    def to_pandas(self) -> pandas.DataFrame:
        """A pandas frame backed by Arrow, so that nanosecond times with gaps keep every digit. It needs pyarrow."""
        import pandas

        return self.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)

    def to_polars(self) -> polars.DataFrame:
        """A Polars frame."""
        import polars

        return polars.DataFrame(self.collect())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.capsule()

    def __repr__(self) -> str:
        table, has_more = self._rows.preview(ROWS_SHOWN)
        return table + f"(the first {ROWS_SHOWN} rows)" if has_more else table


class Report(Rows):
    """A named query's answer. As a table it is the query's rows, or a report's main section; `report[name]` is any section."""

    def __init__(self, answer: _engine.Answer, page: Callable[[], str | None] = lambda: None) -> None:
        super().__init__(answer.rows)
        self._answer, self._page = answer, page
        self.sections = {name: Rows(rows) for name, rows in answer.sections}

    @property
    def has_finding(self) -> bool:
        """Whether it found a problem. False is an all-clear only if `undecided` is empty."""
        return self._answer.has_finding

    @property
    def undecided(self) -> list[str]:
        """Why the data is too little to tell, if it is."""
        return self._answer.undecided

    def __getitem__(self, section: str) -> Rows:
        if section not in self.sections:
            raise KeyError(f"{section!r} is none of the sections {[*self.sections]}")
        return self.sections[section]

    def __repr__(self) -> str:
        return self._answer.text() if self.sections else super().__repr__()

    def _repr_html_(self) -> str:
        text = f"<pre>{html.escape(repr(self))}</pre>"
        page = self._page() if self.sections else None
        if page is None:
            return text
        style = "width:100%;height:48rem;border:0"
        return f'{text}<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
