"""Opening a job's files, and asking about them."""

from __future__ import annotations

import atexit
import builtins
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Protocol

from . import _engine
from .errors import BadQuery, Note
from .results import Report, Rows

atexit.register(_engine.tidy_up)


class ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def _words(value: object) -> builtins.list[str]:
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, Mapping):
        return [f"{name}={item}" for name, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [str(value)]


def _sql_type(value: object) -> str:
    kinds = [(bool, "BOOLEAN"), (Integral, "BIGINT"), (Real, "DOUBLE"), (str, "TEXT"), (Iterable, "RANKS")]
    return next((name for kind, name in kinds if isinstance(value, kind)), "TEXT")


def _keywords(given: Mapping[str, object]) -> dict[str, builtins.list[str]]:
    return {name: _words(value) for name, value in given.items() if value is not None}


class Job:
    """One location and the queries that can run on it. Threads may share it. Get one from `ascq.open`."""

    def __init__(self, session: _engine.Session) -> None:
        self._session = session
        self._told: set[str] = set()

    @contextmanager
    def _warning_of_notes(self) -> Iterator[None]:
        yield
        for note in self._session.notes():
            if note not in self._told:
                self._told.add(note)
                warnings.warn(note, Note, stacklevel=4)

    def run(self, query: str, /, **params: object) -> Report:
        """Runs a named query or report, such as `slow-card`."""
        with self._warning_of_notes():
            return Report(self._session.run(query, _keywords(params)), lambda: self._figures(params))

    def sql(self, statement: str, /, **params: object) -> Rows:
        """Runs one read-only statement. Each keyword is the value of its `$name`; a list is one of ranks."""
        types = {name: _sql_type(value) for name, value in params.items()}
        with self._warning_of_notes():
            return Rows(self._session.sql(statement, _keywords(params), types))

    def register(self, name: str, table: ArrowTable) -> None:
        """Makes a pandas or Polars frame, or any Arrow table, the table `name`."""
        self._session.register(name, table.__arrow_c_stream__())

    def html(self, **params: object) -> str:
        """The page of `ascq report`."""
        with self._warning_of_notes():
            return self._session.page(_keywords(params))

    def _figures(self, params: Mapping[str, object]) -> str | None:
        try:
            return self.html(**params)
        except BadQuery:  # The page lacks one of the parameters, so its figures would not be this report's.
            return None

    def export(self, kind: str, output: str | os.PathLike[str], **options: object) -> None:
        """Writes a `trace`, `vis`, `dispatch` or `placement`, with the flags of `ascq export`; `--for` is `engine`."""
        with self._warning_of_notes():
            self._session.export(kind, os.fspath(output), _keywords(options))

    def pack(self, destination: str | os.PathLike[str], *, raw: bool = True) -> None:
        """Converts the data to Parquet in `destination`, which can then be opened in its place."""
        with self._warning_of_notes():
            self._session.pack(os.fspath(destination), raw)

    def list(self, kind: str | None = None) -> Rows:
        """The `queries`, `tables` and `functions`, or those of one kind."""
        return Rows(self._session.list(kind))

    def describe(self, name: str) -> Report:
        """One query, table or function in full."""
        return Report(self._session.describe(name))

    def cancel(self) -> None:
        """Makes every call that is running on this job raise `Cancelled`."""
        self._session.cancel()


def open(data: str | os.PathLike[str] | None = None, *, allow_partial: bool = False, **options: object) -> Job:
    """Opens a folder, a file, an archive or a bucket's URL. Nothing is read until a query needs it.

    `options` are the command's input flags, such as `baseline="yesterday/"` or `ranks=range(8)`.
    With `allow_partial`, unreadable input is a `Note`, where it would raise `PartialResult`.
    """
    return Job(_engine.Session(None if data is None else os.fspath(data), allow_partial, _keywords(options)))


def list(kind: str | None = None) -> Rows:
    """The built-in `queries`, `tables` and `functions`, or those of one kind."""
    return open().list(kind)


def describe(name: str) -> Report:
    """One built-in query, table or function in full."""
    return open().describe(name)
