"""How the user wants traces read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from triage.errors import TriageError

FORMATS = (
    *("parquet", "ocel", "xes", "spans", "chrome", "jsonl"),
    *("daikon", "perracotta", "strace", "raw", "table", "sequences", "plain"),
)
"""The first that recognises a file reads it, so the surest signs come first."""
NO_COLUMN = "none"
DATE_ORDERS = ("day-first", "month-first", "year-first")
ROW_ORDERS = ("oldest-first", "newest-first")
_SAVED = (
    *("format", "trace_column", "object_column", "time_column", "time_format", "dates", "rows"),
    *("separator", "patterns", "trace_field", "templates"),
)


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
    templates: Sequence[str] = field(default=(), compare=False)
    """A raw log's messages, with `<*>` for their values. Without any, they are mined."""
    trace_field: str | None = field(default=None, compare=False)
    """The regex for a raw log's trace id: empty if it has none, and None if that is still to be seen."""
    spellings: Sequence[str] = field(default=(), compare=False)
    """Names that stay as release 1.0 spelled them, since a session has them so."""

    def __post_init__(self) -> None:
        for name in ("patterns", "include", "exclude", "templates", "spellings"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))

    def keeps(self, event: str) -> bool:
        """Whether `include` and `exclude` leave the event in the log."""

        def matches(patterns: Sequence[str]) -> bool:
            # Brackets are common in the names of methods, so only * and ? are special.
            return any(fnmatchcase(event, pattern.replace("[", "[[]")) for pattern in patterns)

        return matches(self.include or ["*"]) and not matches(self.exclude)

    def saved(self, events: Collection[str]) -> dict[str, Any]:
        """What a file of rules on these events must hold for the next raw log to be read as this one was.

        That leaves out the other templates, whose words may be private, unless they could be taken for these.
        """
        from triage.traces.templates import Templates

        needed = [*filter(Templates([*events]).of, self.templates)]
        chosen = {name: getattr(self, name) for name in _SAVED} | {"templates": needed}
        return {
            name.replace("_", "-"): value
            for name, value in chosen.items()
            if needed and value not in (None, ())
        }

    @staticmethod
    def from_saved(saved: object, where: str) -> "Reading":
        if not isinstance(saved, dict):
            raise TriageError(f"{where}: `reading` must be a table")
        for key, value in saved.items():
            texts = value if isinstance(value, list) and key in ("templates", "patterns") else [value]
            choices = {"format": FORMATS, "dates": DATE_ORDERS, "rows": ROW_ORDERS}.get(key, texts)
            if key.replace("-", "_") not in _SAVED or not all(type(t) is str and t in choices for t in texts):
                raise TriageError(f"{where}: `reading` cannot have this `{key}`")
        return Reading(**{key.replace("-", "_"): value for key, value in saved.items()})

    def after(self, earlier: "Reading") -> "Reading":
        """Return these options, with those of an earlier raw log wherever they say nothing."""
        if not earlier.templates:
            return self
        unsaid = {name: getattr(earlier, name) for name in _SAVED if getattr(self, name) in (None, ())}
        if self.trace_column not in (None, earlier.trace_column):
            unsaid.pop("trace_field", None)
        return replace(self, **unsaid)
