"""JSON Lines, or one JSON array, with an object an event."""

from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import pyarrow as pa

from triage.io import json_values
from triage.io.input_file import InputFile
from triage.traces import columns
from triage.traces.batches import Batches, typed
from triage.traces.formats.table import completed
from triage.traces.reading import Reading

_SAMPLE = 10_000
_NESTING = 4


def recognises(source: InputFile, reading: Reading) -> bool:
    return json_values.starts(source.head)


def read(source: InputFile, reading: Reading) -> Batches:
    stream, first = json_values.values(source), list[msgspec.Raw]()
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


def _batches(
    stream: Iterator[list[msgspec.Raw]], fields: dict[str, tuple[str, ...]], source: InputFile
) -> Batches:
    slots = {path[0]: part for part, path in fields.items()}
    record = msgspec.defstruct(
        "Record",
        [(slot, Any, msgspec.field(default=None, name=key)) for key, slot in slots.items()],
        gc=False,
    )
    for raws in stream:
        records = json_values.decoded(raws, record, source)
        cells = {}
        for part, (top, *below) in fields.items():
            found = list(map(attrgetter(slots[top]), records))
            for name in below:
                found = [value.get(name) if type(value) is dict else None for value in found]
            cells[part] = json_values.texts(found)
        yield columns.doubted(typed(pa.table(cells)), fields.get("time", [None])[-1])
