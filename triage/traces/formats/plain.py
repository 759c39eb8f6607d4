"""Lines of text: each is an event, as in Texada's format, or is searched with the user's patterns."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from triage.errors import TriageError
from triage.io.input_file import InputFile, as_shown
from triage.traces import patterns
from triage.traces.batches import CODED, Batches, batched, schema
from triage.traces.coding import Coded
from triage.traces.reading import Reading

# Text that would be misread as one event a line, and what it is.
_NOT_EVENTS = {
    r"\A(?:.*\n){1,5}\s*\{(?:\s*\".*\":|$)": "JSON below other text; remove that, or use --pattern",
    r"^% time +seconds": "the summary of strace -c, which holds no calls; run strace without -c",
    r"^\{\n  \w+: ": "what JavaScript's console prints, not JSON; export the spans as OTLP JSON",
    r"^\s*(?:Span #\d+|ResourceSpans #\d+)$": "a collector's debug output; use its file exporter",
    r"\A(?:#.*\n|---\n)*(?:[\w-]+:\n +(?:- |[\w-]+:)|- [\w-]+: .*\n  [\w-]+:)": "YAML; save it as JSON",
    r"\A(?:Traceback \(most recent|diff --git |%PDF-)": "no log of events",
}


def recognises(source: InputFile, reading: Reading) -> bool:
    return True


def read(source: InputFile, reading: Reading) -> Batches:
    return _searched(source, reading) if reading.patterns else _whole_lines(source, reading)


def _whole_lines(source: InputFile, reading: Reading) -> Batches:
    separates = patterns.separator(reading, "--|----")
    for sign, what in _NOT_EVENTS.items():
        if not reading.format and re.search(sign, source.head[:5000], re.MULTILINE):
            raise source.error(f"is {what}")
    ended, sentences = 0, False
    for block in source.blocks():
        lines = Coded.of(pa.array(block.decode().split("\n"), CODED))
        if ".." in lines.values and not separates("..") and not reading.format:
            raise source.error(
                "is one of Texada's multi-proposition logs ('..' ends an event), which are not supported"
            )
        sentences |= any(line.count(" ") > 1 for line in lines.values[:100])
        ends = lines.mapped(lambda line: bool(separates(line)), np.int8) > 0
        if block.endswith(b"\n"):
            ends[-1] = False
        number = ended + ends.cumsum(dtype=np.int32)
        ended = int(number[-1])
        rows = ~ends & (lines.codes >= 0)
        yield pa.table({"number": number[rows], "event": lines.take(np.flatnonzero(rows)).as_arrow()})
    _note_unused_separator(source, reading, ended)
    if sentences and not (ended or reading.format):
        source.note(
            "read each whole line as an event. If a line is a trace, add --input-format sequences; "
            "if it is a message, --input-format raw or --pattern."
        )


def _note_unused_separator(source: InputFile, reading: Reading, uses: int) -> None:
    if reading.separator and not uses:
        source.note("--separator, which must match a whole line, matched none.")


def _searched(source: InputFile, reading: Reading) -> Batches:
    parts = patterns.parts(reading)
    if "event" not in parts:
        raise TriageError("--pattern needs a group (?P<event>...), or --event-column for a table")
    separates = patterns.separator(reading, "--")
    ended = 0

    def lines() -> Iterator[tuple[int, str]]:
        nonlocal ended
        for number, line in enumerate(map(as_shown, source.lines()), 1):
            if separates(line.strip()):
                ended += 1
            else:
                yield number, line
        _note_unused_separator(source, reading, ended)

    found = (values for _, values in patterns.search(lines(), source, reading, "line"))
    if "trace" not in parts:
        return batched(((ended, *map(values.get, parts)) for values in found), schema(["number", *parts]))

    def row(values: dict[str, str]) -> list[str | None]:
        if ended and reading.separator and "trace" in values:
            values["trace"] += f" #{ended + 1}"
        return [*map(values.get, parts)]

    return batched(map(row, found), schema(parts))
