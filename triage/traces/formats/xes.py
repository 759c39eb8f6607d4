"""XES (IEEE 1849): the <event>s of each <trace>, in the order of the file."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from xml.parsers import expat

from triage.io.delimited import listed
from triage.io.input_file import MAX_LINE, InputFile
from triage.traces.batches import Batches, batched, distinct, schema
from triage.traces.columns import NO_COLUMN
from triage.traces.reading import Reading

MAX_DEPTH = 100
_NAME = "concept:name"
_LIFECYCLE = "lifecycle:transition"


def recognises(source: InputFile, reading: Reading) -> bool:
    # XML can declare an encoding of its own, so it may not be text in the usual one.
    start = source.start[:1000].decode(source.codec, "replace")
    return bool(re.match(r"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?log[\s>])", start))


def read(source: InputFile, reading: Reading) -> Batches:
    keys = {"event": reading.event_column or _NAME, "lifecycle": _LIFECYCLE}
    for part, key in [("object", reading.object_column), ("time", reading.time_column)]:
        if key and key != NO_COLUMN:
            keys[part] = key
    document = _Document(source, reading.trace_column or _NAME, list(keys.values()))
    return batched(document.rows(), schema(["trace", *keys]))


class _Document:
    """Only an element's own attributes count: those nested in another attribute describe that one."""

    def __init__(self, source: InputFile, trace_key: str, keys: list[str]) -> None:
        self.source, self.trace_key, self.keys = source, trace_key, keys
        self.open: list[str] = []
        self.trace_name = ""
        self.event: dict[str | None, str | None] = {}
        self.events: list[list[str | None]] = []
        self.ready: list[list[str | None]] = []
        self.uses: Counter[str] = Counter()
        self.seen: set[str | None] = set()
        self.empty = self.loose = 0
        self.parser = expat.ParserCreate(source.encoding)
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.specified_attributes = True  # A DTD's defaults can expand as entities do.
        self.parser.EntityDeclHandler = self.refuse_entity

    def rows(self) -> Iterator[list[str | None]]:
        fed = 0
        for chunk in chain(self.source.raw(), [b""]):
            try:
                self.parser.Parse(chunk if fed else chunk.lstrip(), not chunk)
            except expat.ExpatError as error:
                cause = (
                    f"is not valid XML ({expat.ErrorString(error.code)})" if chunk else "the XML is cut off"
                )
                raise self.source.error(cause, error.lineno) from None
            except (LookupError, ValueError):
                raise self.source.error("is XML in an unsupported encoding; save it as UTF-8") from None
            fed += len(chunk)
            if fed - self.parser.CurrentByteIndex > MAX_LINE:
                raise self.source.error(
                    f"one XML tag is over {MAX_LINE >> 20} MB", self.parser.CurrentLineNumber
                )
            yield from self.ready
            self.ready = []
        if self.loose and not self.seen:
            raise self.source.error("has its events outside any <trace>, which is not supported")
        for key in self.keys:
            if self.seen and key not in {*self.seen, _LIFECYCLE}:
                own = listed(sorted(filter(None, self.seen)))
                raise self.source.error(f"no event has '{key}'; the column options can name any of {own}")
        self.source.left_out(self.empty, "empty trace")
        self.source.left_out(self.loose, "event", "outside any <trace>")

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
                self.seen.update(self.event)
            else:
                self.loose += 1
            self.event = {}
        elif tag == "trace" and len(self.open) == 1:
            name = distinct(self.trace_name or "trace", self.uses)
            self.ready += ([name, *event] for event in self.events)
            self.empty += not self.events
            self.trace_name, self.events = "", []
