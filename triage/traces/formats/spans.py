"""The JSON of OpenTelemetry, Jaeger and Zipkin: a span is an event, below its parent."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Raw, Struct

from triage.arrays import Ints
from triage.io import json_values
from triage.io.input_file import InputFile
from triage.io.json_values import texts
from triage.traces.batches import Batches
from triage.traces.coding import Coded
from triage.traces.log import NONE
from triage.traces.names import BARE_REQUEST, served
from triage.traces.reading import Reading
from triage.traces.span_tree import CLIENT, CONSUMER, INNER, SERVER, UNKNOWN

BY_SERVICE = "service"
_EXPORT = re.compile(r'"resource_?(?:spans|logs|metrics)"\s*:\s*\[', re.IGNORECASE)
_LIST = re.compile(r'"spans"\s*:\s*\[')
_SPAN = re.compile(r'"(?:operationName|startTimeUnixNano|start_time_unix_nano)"')
# The keys of spans that stand alone, as console exporters, Zipkin and jq write them.
_ALONE = (
    {"context", "parent_id", "start_time"},
    {"SpanContext", "StartTime"},
    {"traceId", "localEndpoint"},
    {"traceId", "startTimeUnixNano"},
    {"trace_id", "start_time_unix_nano"},
    {"traceID", "operationName", "startTime"},
)
_KINDS = {"": UNKNOWN, "0": UNKNOWN, "UNSPECIFIED": UNKNOWN, "2": SERVER, "SERVER": SERVER}
_KINDS |= {"3": CLIENT, "CLIENT": CLIENT, "5": CONSUMER, "CONSUMER": CONSUMER}
_TAGGED = ["server", "consumer", "client"]
_TAGGED_KIND = re.compile(
    rb'span\.kind",\s*+(?:"type":\s*+"string",\s*+)?"value":\s*+"(server|consumer|client)'
)


# Where each writer puts a span's trace, id, parent, name, start, end, kind and service.
_PARTS = ("trace", "span", "parent", "name", "start", "end", "kind", "service")
_DIALECTS = {
    "operationName": "traceID spanID references operationName startTime duration tags processID",
    "SpanContext": "SpanContext.TraceID SpanContext.SpanID Parent.SpanID "
    "Name StartTime EndTime SpanKind Resource",
    "context": "context.trace_id context.span_id parent_id name start_time end_time kind resource",
    "span_id": "trace_id span_id parent_span_id name start_time_unix_nano end_time_unix_nano kind resource",
    "id": "traceId id parentId name timestamp duration kind localEndpoint",
    "": "traceId spanId parentSpanId name startTimeUnixNano endTimeUnixNano kind resource",
}
"""By a key that only that writer has: Jaeger, Go, Python, OTLP in protobuf's spelling, Zipkin and OTLP."""


class _Reference(Struct, gc=False):
    refType: Any = None
    traceID: Any = None
    spanID: Any = None
    spanId: Any = None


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
    return json_values.is_json(head) and bool(
        _EXPORT.search(head)
        or (_LIST.search(head) and _SPAN.search(head))
        or any(map(json_values.keys(head).issuperset, _ALONE))
    )


def read(source: InputFile, reading: Reading) -> Batches:
    alone = not _LIST.search(source.head) and not _EXPORT.search(source.head)
    for top in json_values.values(source):
        raws: list[Raw] = top if alone else []
        services: list[_Services] = []
        for holder in [] if alone else json_values.decoded(top, _Holder, source):
            for spans, known in _spans_below(holder, {}):
                raws += spans
                services += [known] * len(spans)
        remaining = chain(services, repeat({}))
        for some in json_values.batches(raws):
            try:
                yield _columns(some, remaining, source, reading)
            except (ValueError, ArithmeticError, OSError):
                raise source.error("a span has no valid start or end") from None


def _spans_below(holder: _Holder, services: _Services) -> Iterator[tuple[list[Raw], _Services]]:
    if holder.resource or holder.processes:
        services = {None: _service(holder.resource)}
        services |= {key: _service(process) for key, process in (holder.processes or {}).items()}
    if holder.spans:
        yield holder.spans, services
    for below in filter(None, (getattr(holder, name) for name in _BELOW)):
        for each in below if isinstance(below, list) else [below]:
            yield from _spans_below(each, services)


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


def _columns(raws: list[Raw], services: Iterator[_Services], source: InputFile, reading: Reading) -> pa.Table:
    keys = {key for span in json_values.decoded(raws[:1], dict, source) for key in span}
    spelled = next((each for sign, each in _DIALECTS.items() if sign in keys), _DIALECTS[""])
    paths = {part: path.split(".") for part, path in zip(_PARTS, spelled.split(), strict=True)}
    if jaeger := "operationName" in keys:
        paths |= {"process": ["process"], "parent id": ["parentSpanID"]}
        # Jaeger's gRPC gateway writes Id for ID.
        paths = {
            part: [key.replace("ID", "Id") if "traceId" in keys else key] for part, (key,) in paths.items()
        }
    zipkin = paths["span"] == ["id"]
    paths |= {"shared": ["shared"]} if zipkin else {}
    found = json_values.fields(raws, paths, source, references=list[_Reference] | None, tags=Raw)
    if zipkin:  # A server's half of a span is marked as shared, even in a fragment that has no kind.
        pairs = zip(found["kind"], found["shared"], strict=True)
        found["kind"] = [kind or ("SERVER" if shared else None) for kind, shared in pairs]
    if jaeger:
        found["parent"] = list(map(_jaeger_parent, found["parent"], found["trace"], found["parent id"]))
        found["service"] = [own or key for own, key in zip(found["process"], found["service"], strict=True)]
    owners = zip(found["service"], services, strict=False)
    service = _coded(
        [known.get(own) if own is None or type(own) is str else _service(own) for own, known in owners]
    )
    event = _coded(found["name"]).paired(
        service, served if reading.event_column == BY_SERVICE else _served_if_bare
    )
    counted = paths["end"] == ["duration"]
    start, end = (_nanoseconds(found[part], 1000 if counted else 1) for part in ("start", "end"))
    return pa.table(
        {
            "trace": _ids(found["trace"]).dictionary_encode(),
            "event": event.as_arrow(),
            "service": service.as_arrow(),
            "time": start,
            "end": np.where(start > 0, start + end, 0) if counted else end,
            "kind": (_tagged_kinds if jaeger else _coded)(found["kind"]).mapped(_kind, np.int8),
            "span": _ids(found["span"]),
            "parent": _ids(found["parent"], zero_is_none=True),
        }
    )


def _kind(written: str) -> int:
    return _KINDS.get(re.split("[._]", written.upper())[-1], INNER)


def _coded(fields: list[Any]) -> Coded:
    return Coded.of(texts(fields).dictionary_encode())


def _served_if_bare(name: str, service: str) -> str:
    return served(name, service) if BARE_REQUEST.fullmatch(name) else name


def _ids(fields: list[Any], zero_is_none: bool = False) -> pa.Array:
    """Return ids in lower case, unless they are in base64. An empty one is null."""
    import pyarrow.compute as pc

    ids = texts(fields)
    empty = pc.equal(pc.ascii_ltrim(ids, "0") if zero_is_none else ids, "")
    return pc.if_else(empty, None, pc.if_else(pc.ends_with(ids, "="), ids, pc.ascii_lower(ids)))


def _nanoseconds(values: list[Any], unit: int) -> Ints:
    """Return times in nanoseconds, be they numbers, dates or durations such as 0.5s."""
    written = texts(values)
    for kind, scale in (pa.int64(), unit), (pa.timestamp("ns", "UTC"), 1):
        with suppress(pa.ArrowInvalid):
            written[:20].cast(kind)  # Failing on every row is slow.
            return np.asarray(written.cast(kind).cast(pa.int64()).to_numpy() * scale)

    def one(text: str) -> int:
        if ":" in text:
            return max(round(datetime.fromisoformat(text).timestamp() * 1e6) * 1000, 0)
        return round(float(text[:-1]) * 1e9) if text.endswith("s") else int(Decimal(text or 0) * unit)

    return np.array([*map(one, written.to_pylist())], np.int64)


def _tagged_kinds(tags: list[Raw | None]) -> Coded:
    """Return the kinds in Jaeger's tags. Those are most of its text, so they are not decoded."""
    written = [each or b"" for each in tags]
    codes, ends = np.full(len(tags), NONE), np.cumsum([*map(len, written)])
    for found in _TAGGED_KIND.finditer(b"".join(written)):
        codes[ends.searchsorted(found.start(), "right")] = _TAGGED.index(found[1].decode())
    return Coded(codes, _TAGGED)


def _jaeger_parent(references: list[_Reference] | None, trace: object, otherwise: object) -> object:
    """Jaeger's parent: the first reference within the trace, and one that is waited for if there is any."""
    for each in references or ():
        if each.traceID == trace or not each.traceID or str(each.traceID).lower() == str(trace).lower():
            if each.refType != "FOLLOWS_FROM":
                return each.spanID or each.spanId
            otherwise = otherwise or each.spanID or each.spanId
    return otherwise
