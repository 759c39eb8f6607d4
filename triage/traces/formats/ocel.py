"""OCEL 2 as JSON, XML or SQLite: an event counts for each of its objects, and linked objects are a trace."""

import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress

import numpy as np
from msgspec import Raw, Struct

from triage.errors import TriageError
from triage.io import json_values, xml_stream
from triage.io.delimited import listed
from triage.io.input_file import HEAD, InputFile
from triage.traces.batches import Batches, batched, schema
from triage.traces.reading import NO_COLUMN, Reading

_FIRST_ELEMENT = re.compile(r"<log\b[^>]*>\s*+(?:<!--.*?-->\s*+)*+<([\w-]+)", re.DOTALL)


class _Relationship(Struct, gc=False):
    objectId: str | int


class _Item(Struct, gc=False):
    """An event or an object."""

    id: str | int
    type: str
    time: str | None = None
    relationships: list[_Relationship] | None = None


class _Log(Struct):
    events: list[_Item]
    objects: list[_Item]


def recognises(source: InputFile, reading: Reading) -> bool:
    if source.container == "sqlite":
        with suppress(sqlite3.Error), closing(_opened(source)) as database:
            return "event_object" in _tables(database)
        return False
    if xml_stream.is_xml(source):
        first = _FIRST_ELEMENT.search(source.start.decode(source.codec, "replace"))
        return bool(first and first[1] in ("object-types", "event-types", "objects", "events"))
    keys = _top_keys(source)
    return keys >= {"events", "objects"} or not keys.isdisjoint({"objectTypes", "ocel:events"})


def _top_keys(source: InputFile) -> set[str]:
    """Return the keys of the first JSON object, however far apart they are."""
    # The large documents of other formats need not be parsed twice.
    if not re.match(r'\s*\{\s*"', source.head) or re.search('[Ss]pans"|"traceEvents"', source.head[:2000]):
        return set()
    with suppress(ValueError, RecursionError):
        return {*json.JSONDecoder().raw_decode(source.head.lstrip())[0]}
    with suppress(TriageError):
        if len(source.start) >= HEAD:
            return {*json_values.decoded(next(json_values.values(source))[:1], dict[str, Raw], source)[0]}
    return set()


def read(source: InputFile, reading: Reading) -> Batches:
    log = (_sqlite if source.container else _xml if xml_stream.is_xml(source) else _json)(source)
    types = {str(each.id): each.type for each in log.objects}
    linked = [dict.fromkeys(str(link.objectId) for link in event.relationships or ()) for event in log.events]
    if reading.trace_column:
        chosen = reading.trace_column.removeprefix("ocel:type:")
        if chosen not in types.values():
            raise source.error(
                f"has no objects of the type '{chosen}', only {listed(sorted({*types.values()}))}"
            )
        traces = {name: name for name, kind in types.items() if kind == chosen}
    else:
        traces = _connected(linked)
    source.left_out(sum(traces.keys().isdisjoint(each) for each in linked), "event", "without such an object")
    rows = (
        (traces[name], event.type, name, "_".join(types.get(name, "").split()), event.time)
        for event, names in zip(log.events, linked, strict=True)
        for name in names
        if name in traces
    )
    time = [] if reading.time_column == NO_COLUMN else ["time"]
    return batched(rows, schema(["trace", "event", "object", "class", *time]))


def _connected(linked: list[dict[str, None]]) -> dict[str, str]:
    """For each object, the first of those that events link it to."""
    from scipy.sparse import coo_array, csgraph

    numbers: dict[str, int] = {}
    groups = ([numbers.setdefault(name, len(numbers)) for name in names] for names in linked)
    links = np.array([(group[0], each) for group in groups for each in group], int).reshape(-1, 2).T
    graph = coo_array((np.ones(links.shape[1], bool), links), shape=(len(numbers) + 1,) * 2)
    firsts: dict[int, str] = {}
    parts = csgraph.connected_components(graph, directed=False)[1].tolist()
    return {name: firsts.setdefault(part, name) for name, part in zip(numbers, parts, strict=False)}


def _json(source: InputFile) -> _Log:
    if re.search('"ocel:(?:events|objects|global)', source.head):
        raise source.error("is in the layout of OCEL 1; save it as OCEL 2, as pm4py's write_ocel2 does")
    logs = [log for raws in json_values.values(source) for log in json_values.decoded(raws, _Log, source)]
    return _Log([each for log in logs for each in log.events], [each for log in logs for each in log.objects])


class _Xml(xml_stream.XmlStream):
    def __init__(self, source: InputFile) -> None:
        super().__init__(source)
        self.log = _Log([], [])
        self.links: list[_Relationship] = []

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        if self.open[1:] in (["events"], ["objects"]):
            self.links = []
            item = _Item(
                attributes.get("id", ""), attributes.get("type", ""), attributes.get("time"), self.links
            )
            getattr(self.log, self.open[1]).append(item)
        elif "object-id" in attributes:
            self.links.append(_Relationship(attributes["object-id"]))


def _xml(source: InputFile) -> _Log:
    document = _Xml(source)
    for text in document.pieces():
        document.feed(text, last=not text)
    return document.log


def _opened(source: InputFile) -> sqlite3.Connection:
    if not source.is_gzipped:
        return sqlite3.connect(f"{source.path.resolve().as_uri()}?mode=ro", uri=True)
    database = sqlite3.connect(":memory:")
    database.deserialize(b"".join(source.raw()))
    return database


def _tables(database: sqlite3.Connection) -> set[str]:
    """Return the names of the tables alone, since a view is a program, and could run for ever."""
    return {
        name.lower() for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    }


def _sqlite(source: InputFile) -> _Log:
    """Read OCEL's tables. Each type of event has one of its own, which holds its times."""
    try:
        with closing(_opened(source)) as database:
            tables = _tables(database)

            def rows(table: str, *names: str) -> sqlite3.Cursor:
                if table.lower() not in tables:
                    raise source.error(f"lacks OCEL's table '{table[:60]}'")
                cells = ", ".join(f"CAST(ocel_{name} AS TEXT)" for name in names)
                quoted = table.replace('"', '""')
                return database.execute(f'SELECT {cells} FROM "{quoted}" NOT INDEXED')

            times: dict[str, str] = {}
            for (suffix,) in rows("event_map_type", "type_map"):
                times.update(rows(f"event_{suffix}", "id", "time"))
            links = defaultdict(list)
            for event, name in rows("event_object", "event_id", "object_id"):
                links[event].append(_Relationship(name))
            events = [
                _Item(name, kind, times.get(name), links[name]) for name, kind in rows("event", "id", "type")
            ]
            return _Log(events, [_Item(name, kind or "") for name, kind in rows("object", "id", "type")])
    except sqlite3.Error as error:
        raise source.error(f"cannot be read as OCEL's SQLite ({error})") from None
