"""One module a format, each with `recognises(source, reading)` and `read(source, reading)`."""

from typing import Protocol

from triage.traces import columns
from triage.traces.batches import Batches
from triage.traces.formats import chrome, daikon, jsonl, perracotta, plain, spans, strace, table, xes
from triage.traces.reading import Reading
from triage.traces.source import Source


class Format(Protocol):
    def recognises(self, source: Source, reading: Reading) -> bool: ...

    def read(self, source: Source, reading: Reading) -> Batches: ...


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


def detect(source: Source, reading: Reading) -> str:
    if reading.format:
        return reading.format
    if reading.patterns:
        if not columns.named(reading):
            return "plain"
        return "jsonl" if jsonl.recognises(source, reading) else "table"
    return next(name for name, reader in READERS.items() if reader.recognises(source, reading))
