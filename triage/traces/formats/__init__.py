"""One module a format, each with `recognises(source, reading)` and `read(source, reading)`."""

from typing import Protocol

from triage.io.input_file import InputFile
from triage.traces import columns, patterns
from triage.traces.batches import Batches
from triage.traces.formats import chrome, daikon, jsonl, perracotta, plain, spans, strace, table, xes
from triage.traces.reading import Reading


class Format(Protocol):
    def recognises(self, source: InputFile, reading: Reading) -> bool: ...

    def read(self, source: InputFile, reading: Reading) -> Batches: ...


# The first that recognises a file reads it, so the surest signs come first.
READERS: dict[str, Format] = {
    "xes": xes,
    "spans": spans,
    "chrome": chrome,
    "jsonl": jsonl,
    "daikon": daikon,
    "perracotta": perracotta,
    "strace": strace,
    "table": table,
    "plain": plain,
}


def detect(source: InputFile, reading: Reading) -> str:
    if reading.format:
        return reading.format
    if source.is_workbook:
        return "table"
    if not reading.patterns:
        return next(name for name, reader in READERS.items() if reader.recognises(source, reading))
    # Patterns take over any format that is made of lines.
    candidates = ["xes", "spans", "chrome", *(["jsonl", "table"] if columns.named(reading) else []), "plain"]
    return next(name for name in candidates if READERS[name].recognises(source, reading))


def has_global_ids(source: InputFile, reading: Reading) -> bool:
    """Whether `detect` would say "spans", without the cost of trying the formats after it."""
    if reading.format:
        return reading.format == "spans"
    return not xes.recognises(source, reading) and spans.recognises(source, reading)


def read(name: str, source: InputFile, reading: Reading) -> Batches:
    """In a format that has neither free lines nor a message column, patterns search the event names."""
    batches = READERS[name].read(source, reading)
    if reading.patterns and name not in ("plain", "table", "jsonl"):
        return patterns.search_column(batches, "event", source, reading)
    return batches
