"""How the user wants traces read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

FORMATS = (
    "table",
    "jsonl",
    "parquet",
    "xes",
    "ocel",
    "plain",
    "perracotta",
    "daikon",
    "strace",
    "spans",
    "chrome",
)
DATE_ORDERS = ("day-first", "month-first", "year-first")
ROW_ORDERS = ("oldest-first", "newest-first")


@dataclass(frozen=True)
class Reading:
    """The defaults read any file that describes itself. Survives `Reading(**json_of(asdict(reading)))`."""

    format: str | None = None
    """One of FORMATS, in place of the one that the content shows."""
    trace_column: str | None = None
    event_column: str | None = None
    object_column: str | None = None
    time_column: str | None = None
    """A column's name, or "none" to keep the order of the file."""
    message_column: str | None = None
    """The column that `patterns` search; without it they search whole lines."""
    patterns: Sequence[str] = ()
    separator: str | None = None
    """A regex for the lines that end a trace."""
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    join: bool = False
    """Whether one trace id in several files is one trace."""
    dates: str | None = None
    """One of DATE_ORDERS, where the file does not tell."""
    encoding: str | None = None
    sheet: str | None = None
    time_format: str | None = None
    """For `datetime.strptime`."""
    rows: str | None = None
    """One of ROW_ORDERS, where the times do not tell."""
    quotes: bool = field(default=True, compare=False)
    """Whether notes and errors may show the log's own text."""

    def __post_init__(self) -> None:
        for name in ("patterns", "include", "exclude"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
