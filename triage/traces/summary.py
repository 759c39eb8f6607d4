"""What was read, in words and numbers."""

from dataclasses import dataclass, field

from triage.text import counted

REPEATED_IDS = "Trace ids repeat across files, and were kept apart; --join makes them one trace."
SAMPLED_IDS = 50
_SHOWN_NOTES = 8


@dataclass(frozen=True)
class Summary:
    """Adds up with `+`, from `Summary()`, and survives `Summary(**json_of(asdict(summary)))`."""

    files: int = 0
    traces: int = 0
    events: int = 0
    names: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    """The first and last trace ids, enough to notice files that reuse ids or split a trace."""

    def __add__(self, other: "Summary") -> "Summary":
        repeated = [REPEATED_IDS] if {*self.ids} & {*other.ids} else []
        return Summary(
            files=self.files + other.files,
            traces=self.traces + other.traces,
            events=self.events + other.events,
            names=sorted({*self.names, *other.names}),
            formats=sorted({*self.formats, *other.formats}),
            notes=list(dict.fromkeys(repeated + self.notes + other.notes)),
            ids=first_and_last(self.ids + other.ids),
        )

    def lines(self) -> list[str]:
        counts = f"{counted(self.traces, 'trace')}, {counted(self.events, 'event')}"
        origin = f"{counted(self.files, 'file')} ({', '.join(self.formats)})"
        hidden = len(self.notes) - _SHOWN_NOTES
        more = [f"`triage inspect` lists {counted(hidden, 'more note')}."] if hidden > 0 else []
        read = f"Read {counts} and {counted(len(self.names), 'name')} from {origin}."
        return [read, *self.notes[:_SHOWN_NOTES], *more]


def first_and_last(ids: list[str]) -> list[str]:
    return ids[:SAMPLED_IDS] + ids[SAMPLED_IDS:][-SAMPLED_IDS:]
