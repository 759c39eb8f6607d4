"""JSON Lines, or one JSON array, with an object an event."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from triage.io.input_file import InputFile
from triage.io.json_stream import Record, records, text
from triage.traces import columns
from triage.traces.batches import Batches, batched, schema
from triage.traces.formats.table import completed
from triage.traces.reading import Reading

_SAMPLE = 10_000
_NESTING = 4


def recognises(source: InputFile, reading: Reading) -> bool:
    return bool(re.match(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:\{|\[\s*[\[{]|\]?\s*$))', source.head))


def read(source: InputFile, reading: Reading) -> Batches:
    stream = records(source)
    first = list(islice(stream, _SAMPLE))
    paths = list(dict.fromkeys(path for record in first for path in _paths(record, ())))
    if not paths:
        return
    chosen = columns.choose([".".join(path) for path in paths], source, reading)
    fields = [paths[place] for place in chosen.values()]
    rows = ([_field(record, path) for path in fields] for record in chain(first, stream))
    yield from completed(batched(rows, schema(chosen)), source, reading)


def _paths(record: Record, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, value in record.items():
        if isinstance(value, dict) and len(above) < _NESTING:
            yield from _paths(value, (*above, name))
        else:
            yield (*above, name)


def _field(value: object, path: tuple[str, ...]) -> str:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return text(value)
