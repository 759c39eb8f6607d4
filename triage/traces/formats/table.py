"""Event-log tables, a row an event."""

from triage.traces import delimited
from triage.traces.batches import Batches, schema
from triage.traces.reading import Reading
from triage.traces.source import Source

OWN = ("trace", "event", "object", "thread", "depth", "site", "result", "cut")


def recognises(source: Source, reading: Reading) -> bool:
    header = delimited.find_header(source, OWN)
    return bool(header and header.known >= 2)


def read(source: Source, reading: Reading) -> Batches:
    header = delimited.find_header(source, OWN)
    assert header
    keys = [delimited.key(name) for name in header.names]
    columns = {name: keys.index(name) for name in OWN if name in keys}
    yield from delimited.batches(source, header, columns, schema(columns))
