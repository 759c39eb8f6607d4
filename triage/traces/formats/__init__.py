"""One module a format, each with `recognises(source, reading)` and `read(source, reading)`."""

from typing import Protocol

from triage.io import bibliography, xml_stream
from triage.io.input_file import InputFile
from triage.traces import columns
from triage.traces.batches import Batches
from triage.traces.formats import (
    chrome,
    daikon,
    jsonl,
    ocel,
    parquet,
    perracotta,
    plain,
    raw,
    sequences,
    spans,
    strace,
    table,
    xes,
)
from triage.traces.reading import Reading


class Format(Protocol):
    def recognises(self, source: InputFile, reading: Reading) -> bool: ...

    def read(self, source: InputFile, reading: Reading) -> Batches: ...


# The first that recognises a file reads it, so the surest signs come first.
READERS: dict[str, Format] = {
    "parquet": parquet,
    "ocel": ocel,
    "xes": xes,
    "spans": spans,
    "chrome": chrome,
    "jsonl": jsonl,
    "daikon": daikon,
    "perracotta": perracotta,
    "strace": strace,
    "raw": raw,
    "table": table,
    "sequences": sequences,
    "plain": plain,
}
WITH_MESSAGES = ("plain", "table", "jsonl", "parquet", "raw")
"""The formats whose readers search the patterns themselves."""


def detect(source: InputFile, reading: Reading) -> str:
    if source.is_workbook:
        return "table"
    if reading.format:
        return reading.format
    if (
        not source.container
        and not xml_stream.starts(source)
        and (kind := bibliography.format_of(source.head))
    ):
        raise source.error(f"is a list of papers ({kind}), not traces; review it with --candidates")
    # Patterns take over any format that is made of lines.
    lines = {
        "daikon",
        "perracotta",
        "strace",
        "sequences",
        *([] if columns.named(reading) else ["jsonl", "table"]),
    }
    candidates = (name for name in READERS if not reading.patterns or name not in lines)
    return next(name for name in candidates if READERS[name].recognises(source, reading))


def has_global_ids(source: InputFile, reading: Reading) -> bool:
    """Whether `detect` would say "spans", without the cost of trying the formats after it."""
    if reading.format:
        return reading.format == "spans"
    return not source.container and not xes.recognises(source, reading) and spans.recognises(source, reading)
