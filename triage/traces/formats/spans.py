"""The JSON of OpenTelemetry, Jaeger and Zipkin: a span is an event, below its parent."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Raw, Struct

from triage.io import json_values
from triage.io.input_file import InputFile
from triage.io.json_values import texts
from triage.traces.batches import Batches, coded
from triage.traces.coding import Coded
from triage.traces.names import BARE_REQUEST, served
from triage.traces.reading import Reading
from triage.traces.span_tree import CONSUMER, INNER, SERVER, UNKNOWN

BY_SERVICE = "service"
_EXPORT = re.compile(r'"resource_?(?:spans|logs|metrics)"\s*:\s*\[', re.IGNORECASE)
_LIST = re.compile(r'"spans"\s*:\s*\[')
_SPAN = re.compile(r'"(?:operationName|startTimeUnixNano|start_time_unix_nano)"')
# Spans that stand alone, as the console exporters of Python and Go print them, and as Zipkin lists them.
_ALONE = re.compile(
    r'\s*\{\s*"name":.*?"context":\s*\{\s*"trace_id":.*?"start_time"|\s*\{\s*"Name":.*?"SpanContext":'
    r'|\s*\[(?=.*?"traceId":)(?=.*?"localEndpoint":)',
    re.DOTALL,
)
_KINDS = {"": UNKNOWN, "0": UNKNOWN, "UNSPECIFIED": UNKNOWN, "2": SERVER, "SERVER": SERVER}
_KINDS |= {"5": CONSUMER, "CONSUMER": CONSUMER}
_TAGGED_KIND = re.compile(rb'"span\.kind"[^}]*?"value"\s*:\s*"(\w+)')


class _Link(Struct, gc=False):
    refType: Any = None
    traceID: Any = None
    traceId: Any = None
    spanID: Any = None
    spanId: Any = None
    TraceID: Any = None
    SpanID: Any = None
    trace_id: Any = None
    span_id: Any = None
    id: Any = None


class _Span(_Link, gc=False):
    """The fields under every writer's spelling."""

    name: Any = None
    operationName: Any = None
    Name: Any = None
    context: _Link | None = None
    SpanContext: _Link | None = None
    parentSpanId: Any = None
    parentSpanID: Any = None
    parent_span_id: Any = None
    parent_id: Any = None
    parentId: Any = None
    Parent: _Link | None = None
    references: list[_Link] | None = None
    startTimeUnixNano: int | None = None
    start_time_unix_nano: int | None = None
    endTimeUnixNano: int | None = None
    end_time_unix_nano: int | None = None
    startTime: Any = None
    start_time: Any = None
    StartTime: Any = None
    timestamp: Any = None
    end_time: Any = None
    EndTime: Any = None
    duration: Any = None
    kind: Any = None
    SpanKind: Any = None
    tags: Raw = Raw()
    processID: str | None = None
    process: Any = None
    localEndpoint: Any = None
    resource: Any = None
    Resource: Any = None


class _Holder(Struct):
    """Anything above a span, from a server's answer down."""

    data: "list[_Holder] | _Holder | None" = None
    result: "list[_Holder] | _Holder | None" = None
    trace: "list[_Holder] | _Holder | None" = None
    batches: "list[_Holder] | None" = None
    resourceSpans: "list[_Holder] | None" = None
    resource_spans: "list[_Holder] | None" = None
    scopeSpans: "list[_Holder] | None" = None
    scope_spans: "list[_Holder] | None" = None
    instrumentationLibrarySpans: "list[_Holder] | None" = None
    instrumentation_library_spans: "list[_Holder] | None" = None
    spans: list[Raw] | None = None
    resource: Any = None
    processes: dict[str, Any] | None = None


_BELOW = _Holder.__struct_fields__[:-3]
_Services = dict[str | None, str]
"""By Jaeger's process id, or None for all the spans of a resource."""


def recognises(source: InputFile, reading: Reading) -> bool:
    head = source.head
    # Structured logs, too, can list the spans that they were written in, but without their starts.
    return json_values.starts(head) and bool(
        _EXPORT.search(head) or (_LIST.search(head) and _SPAN.search(head)) or _ALONE.match(head[:2000])
    )


def read(source: InputFile, reading: Reading) -> Batches:
    alone = not _LIST.search(source.head) and not _EXPORT.search(source.head)
    for top in json_values.values(source):
        raws: list[Raw] = top if alone else []
        services: list[_Services] = []
        for holder in [] if alone else json_values.decoded(top, _Holder, source):
            for spans, known in _held(holder, {}):
                raws += spans
                services += [known] * len(spans)
        for start in range(0, len(raws), json_values.BATCH):
            some = slice(start, start + json_values.BATCH)
            try:
                yield _columns(json_values.decoded(raws[some], _Span, source), services[some], reading)
            except (ValueError, TypeError, OverflowError) as error:
                raise source.error(f"a span has no valid time ({str(error)[:80]})") from None


def _held(holder: _Holder, services: _Services) -> Iterator[tuple[list[Raw], _Services]]:
    if holder.resource or holder.processes:
        services = {None: _service(holder.resource)}
        services |= {key: _service(process) for key, process in (holder.processes or {}).items()}
    if holder.spans:
        yield holder.spans, services
    for below in filter(None, (getattr(holder, name) for name in _BELOW)):
        for each in below if isinstance(below, list) else [below]:
            yield from _held(each, services)


def _service(about: object) -> str:
    match about:
        case {"serviceName": name} | {"service.name": name}:
            return json_values.text(name)
        case {"key": "service.name", "value": {"stringValue": name} | {"string_value": name}}:
            return json_values.text(name)
        case {"Key": "service.name", "Value": {"Value": name}}:
            return json_values.text(name)
        case {"attributes": attributes}:
            return _service(attributes)
        case list():
            return next(filter(None, map(_service, about)), "")
    return ""


def _columns(spans: list[_Span], services: list[_Services], reading: Reading) -> pa.Table:
    ids = [s.context or s.SpanContext or s for s in spans]
    start = [
        s.startTimeUnixNano
        or s.start_time_unix_nano
        or _nanoseconds(s.startTime or s.start_time or s.StartTime or s.timestamp)
        for s in spans
    ]
    end = [
        s.endTimeUnixNano
        or s.end_time_unix_nano
        or (_nanoseconds(s.end_time or s.EndTime) if s.duration is None else began + _nanoseconds(s.duration))
        for s, began in zip(spans, start, strict=True)
    ]
    owners = (s.process or s.localEndpoint or s.resource or s.Resource for s in spans)
    service = _coded(
        [
            _service(own) if own else known.get(s.processID)
            for s, own, known in zip(spans, owners, chain(services, repeat({})), strict=False)
        ]
    )
    name = _coded([s.name or s.operationName or s.Name for s in spans])
    kind = _coded([s.kind or s.SpanKind or (_tagged_kind(s.tags) if s.tags else None) for s in spans])
    parents = [
        _referred(s, s.references)
        if s.references
        else s.parentSpanId
        or s.parentSpanID
        or s.parent_span_id
        or s.parent_id
        or s.parentId
        or (s.Parent and s.Parent.SpanID)
        for s in spans
    ]
    event = name.paired(service, served if reading.event_column == BY_SERVICE else _served_if_bare)
    return pa.table(
        {
            "trace": _ids(
                [i.traceId or i.traceID or i.trace_id or i.TraceID for i in ids]
            ).dictionary_encode(),
            "event": coded(event.codes, event.values),
            "service": coded(service.codes, service.values),
            "time": np.array(start, np.int64),
            "end": np.array(end, np.int64),
            "kind": kind.mapped(lambda text: _KINDS.get(re.split("[._]", text.upper())[-1], INNER), np.int8),
            "span": _ids([i.spanId or i.spanID or i.span_id or i.SpanID or i.id for i in ids]),
            "parent": _ids(parents, zero_is_none=True),
        }
    )


def _coded(fields: list[Any]) -> Coded:
    return Coded.of(pa.chunked_array([texts(fields).dictionary_encode()]))


def _served_if_bare(name: str, service: str) -> str:
    return served(name, service) if BARE_REQUEST.fullmatch(name) else name


def _ids(fields: list[Any], zero_is_none: bool = False) -> pa.Array:
    """Hexadecimal ids have no case; those in base64 do."""
    import pyarrow.compute as pc

    ids = texts(fields)
    empty = pc.equal(pc.ascii_ltrim(ids, "0") if zero_is_none else ids, "")
    return pc.if_else(empty, None, pc.if_else(pc.ends_with(ids, "="), ids, pc.ascii_lower(ids)))


def _nanoseconds(written: Any) -> int:
    """Jaeger and Zipkin count microseconds, and the console exporters write dates."""
    if type(written) is str and ":" in written:
        return round(datetime.fromisoformat(written).timestamp() * 1e6) * 1000
    return int(written or 0) * 1000


def _tagged_kind(tags: Raw) -> str | None:
    found = _TAGGED_KIND.search(tags)
    return found[1].decode() if found else None


def _referred(span: _Span, links: list[_Link]) -> object:
    """Jaeger's parent: the first reference within the trace, and one that is waited for if there is any."""
    trace, follows = span.traceID or span.traceId, None
    for link in links:
        other = link.traceID or link.traceId or trace
        if other == trace or str(other).lower() == str(trace).lower():
            if link.refType != "FOLLOWS_FROM":
                return link.spanID or link.spanId
            follows = follows or link.spanID or link.spanId
    return follows
