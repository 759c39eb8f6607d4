"""JSON Lines, or one JSON array, with an object an event."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
from msgspec import Raw

from triage.io import json_values
from triage.io.input_file import InputFile
from triage.traces import columns, json_logs
from triage.traces.batches import Batches, typed
from triage.traces.formats.table import completed
from triage.traces.reading import Reading

_SAMPLE = 10_000
_NESTING = 4


def recognises(source: InputFile, reading: Reading) -> bool:
    """Whether it is JSON, but no logging library's: that is a raw log, unless the user names the event."""
    if not json_values.is_json(source.head):
        return False
    return bool(reading.event_column or reading.patterns) or not json_logs.is_log(source.head)


def read(source: InputFile, reading: Reading) -> Batches:
    stream, first = json_values.values(source), list[Raw]()
    while len(first) < _SAMPLE and (more := next(stream, None)) is not None:
        first += more
    sample = json_values.decoded(first[:_SAMPLE], dict, source)
    if paths := list(dict.fromkeys(path for record in sample for path in _paths(record, ()))):
        names = [".".join(path) for path in paths]
        chosen = columns.choose(names, source, reading)
        fields = {part: paths[place] for part, place in chosen.items()}
        yield from completed(_batches(chain([first], stream), fields, source), source, reading)


def _paths(record: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, value in record.items():
        if isinstance(value, dict) and len(above) < _NESTING:
            yield from _paths(value, (*above, name))
        else:
            yield (*above, name)


def _batches(stream: Iterator[list[Raw]], paths: dict[str, tuple[str, ...]], source: InputFile) -> Batches:
    for raws in stream:
        cells = {
            part: json_values.texts(found) for part, found in json_values.fields(raws, paths, source).items()
        }
        yield columns.with_time_doubt(typed(pa.table(cells)), paths.get("time", [None])[-1])
