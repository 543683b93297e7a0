"""SQL over what Ascend NPU clusters write: which card is slow, why, at what cost, and what to do.

job = ascq.open("profiles/")
print(job.run("slow-card"))
job.sql("SELECT * FROM kernels WHERE rank = $r", r=3).to_pandas()
"""

from ._engine import VERSION as __version__
from .capture import on_trace_ready
from .errors import BadInput, BadQuery, Cancelled, Error, Forked, LimitError, Note, PartialResult, StoreError
from .job import Job, describe, list, open
from .results import Report, Rows

__all__ = [
    "BadInput",
    "BadQuery",
    "Cancelled",
    "Error",
    "Forked",
    "Job",
    "LimitError",
    "Note",
    "PartialResult",
    "Report",
    "Rows",
    "StoreError",
    "__version__",
    "describe",
    "list",
    "on_trace_ready",
    "open",
]
