"""One module a format, each with `recognises(source, reading)` and `read(source, reading)`."""

from importlib import import_module
from typing import Protocol, cast

from triage.io import xml_stream
from triage.io.input_file import InputFile
from triage.traces import columns
from triage.traces.batches import Batches
from triage.traces.formats import table
from triage.traces.reading import FORMATS, Reading


class Format(Protocol):
    def recognises(self, source: InputFile, reading: Reading) -> bool: ...

    def read(self, source: InputFile, reading: Reading) -> Batches: ...


WITH_MESSAGES = ("plain", "table", "jsonl", "parquet", "raw")
"""The formats whose readers search the patterns themselves."""


def reader(name: str) -> Format:
    """Import a format's module. That is done late, so that a table does not pay for the others."""
    return cast(Format, import_module(f"{__name__}.{name}"))


def detect(source: InputFile, reading: Reading) -> str:
    if source.is_workbook:
        return "table"
    if reading.format:
        return reading.format
    if not reading.patterns and table.is_obvious(source):
        return "table"
    # Patterns take over any format that is made of lines, unless a column was named too.
    lines = {"daikon", "perracotta", "strace", "sequences"}
    if not columns.named(reading):
        lines |= {"jsonl", "table"}
    candidates = (name for name in FORMATS if not reading.patterns or name not in lines)
    return next(name for name in candidates if reader(name).recognises(source, reading))


def has_global_ids(source: InputFile, reading: Reading) -> bool:
    """Whether `detect` would say "spans", without the cost of trying the formats after it."""
    if reading.format:
        return reading.format == "spans"
    return (
        xml_stream.is_text_but_no_xml(source)
        and '"' in source.head[:1000]
        and reader("spans").recognises(source, reading)
    )
