"""XES (IEEE 1849): the <event>s of each <trace>, in the order of the file."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from xml.parsers import expat

from triage.text import counted
from triage.traces.batches import Batches, batched, schema
from triage.traces.columns import NO_COLUMN
from triage.traces.reading import Reading
from triage.traces.source import MAX_LINE, Source

MAX_DEPTH = 100
_NAME = "concept:name"


def recognises(source: Source, reading: Reading) -> bool:
    _heed_declaration(source)
    return bool(re.match(r"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?log[\s>])", source.head))


def _heed_declaration(source: Source) -> None:
    if declared := re.match(
        rb"""<\?xml[^>]*encoding=["']((?i:iso|windows)[\w-]+)""", next(source.raw(200), b"")
    ):
        with suppress(LookupError):
            source.encoding = source.encoding or codecs.lookup(declared[1].decode()).name


def read(source: Source, reading: Reading) -> Batches:
    _heed_declaration(source)
    keys = {"event": reading.event_column or _NAME, "lifecycle": "lifecycle:transition"}
    keys |= {
        part: key for part, key in [("object", reading.object_column), ("time", reading.time_column)] if key
    }
    keys = {part: key for part, key in keys.items() if key != NO_COLUMN}
    document = _Document(source, reading.trace_column or _NAME, list(keys.values()))
    return batched(document.rows(), schema(["trace", *keys]))


class _Document:
    """Only an element's own attributes count: those nested in another attribute describe that one."""

    def __init__(self, source: Source, trace_key: str, keys: list[str]) -> None:
        self.source, self.trace_key, self.keys = source, trace_key, keys
        self.open: list[str] = []
        self.trace_name = ""
        self.event: dict[str | None, str | None] = {}
        self.events: list[list[str | None]] = []
        self.ready: list[list[str | None]] = []
        self.uses: Counter[str] = Counter()
        self.empty = self.loose = 0
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.EntityDeclHandler = self.refuse_entity

    def rows(self) -> Iterator[list[str | None]]:
        fed = 0
        for chunk in chain(self.source.chunks(), [b""]):
            try:
                self.parser.Parse(chunk if fed else chunk.lstrip(), not chunk)
            except expat.ExpatError as error:
                cause = (
                    f"is not valid XML ({expat.ErrorString(error.code)})" if chunk else "the XML is cut off"
                )
                raise self.source.error(cause, error.lineno) from None
            fed += len(chunk)
            if fed - self.parser.CurrentByteIndex > MAX_LINE:
                raise self.source.error(
                    f"one XML tag is over {MAX_LINE >> 20} MB", self.parser.CurrentLineNumber
                )
            yield from self.ready
            self.ready = []
        if self.empty:
            self.source.note(f"left out {counted(self.empty, 'empty trace')}.")
        if self.loose:
            self.source.note(f"left out {counted(self.loose, 'event')} outside any <trace>.")

    def refuse_entity(self, *_: object) -> None:
        cause = "declares XML entities, which XES never needs and which can expand without end"
        raise self.source.error(cause, self.parser.CurrentLineNumber)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        depth = len(self.open)
        if depth == 3 and self.open[2] == "event":
            self.event[attributes.get("key")] = attributes.get("value")
        elif depth == 2 and self.open[1] == "trace" and attributes.get("key") == self.trace_key:
            self.trace_name = attributes.get("value", "").strip()
        elif depth == 0 and tag != "log":
            raise self.source.error(f"is XML with the root <{tag[:40]}>, and only XES (<log>) is supported")
        elif depth > MAX_DEPTH:
            raise self.source.error("the XML is nested too deeply", self.parser.CurrentLineNumber)
        self.open.append(tag)

    def end(self, _: str) -> None:
        tag = self.open.pop()
        if tag == "event":
            if self.open[1:] == ["trace"]:
                self.events.append([*map(self.event.get, self.keys)])
            else:
                self.loose += 1
            self.event = {}
        elif tag == "trace" and len(self.open) == 1:
            name = self.trace_name or "trace"
            self.uses[name] += 1
            name += f" #{self.uses[name]}" if self.uses[name] > 1 else ""
            self.ready += ([name, *event] for event in self.events)
            self.empty += not self.events
            self.trace_name, self.events = "", []
