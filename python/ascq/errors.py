"""What ascq raises and warns of."""

from __future__ import annotations

from . import _engine
from .results import Report


class Error(Exception):
    """The base of ascq's exceptions."""


class BadInput(Error):
    """The data is missing, damaged, or not what the query needs."""


class BadQuery(Error):
    """The SQL, a name, an option or a parameter is wrong."""


class StoreError(Error):
    """A bucket, a disk or a worker failed or refused. Trying again may help."""


class LimitError(Error):
    """The work or the input is over a limit, such as `memory_limit`."""


class Cancelled(Error):
    """`Job.cancel` stopped the work."""


class Forked(Error):
    """The process was forked after its parent used ascq."""


class PartialResult(BadInput):
    """Some input was unreadable. `problems` names it, and `result` is the answer without it, if there is one."""

    def __init__(self, message: str, problems: list[str] | None = None, answer: _engine.Answer | None = None) -> None:
        super().__init__(message)
        self.problems = problems or []
        self.result = Report(answer) if answer else None

    def __reduce__(self) -> tuple[type[PartialResult], tuple[str, list[str]]]:
        # The result lives in the engine, and cannot follow the exception to another process.
        return PartialResult, (str(self), self.problems)


class Note(UserWarning):
    """Something about the input that bears on a result, as the command prints on standard error."""
