"""OpenTelemetry's OTLP JSON and Jaeger's JSON: a span is an event, below its parent."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from triage.text import counted
from triage.traces.batches import Batches, batched, schema
from triage.traces.formats import jsonl
from triage.traces.json_stream import Record, records, text
from triage.traces.reading import Reading
from triage.traces.source import Source

_LISTS = ("data", "result", "batches", "spans", "resourceSpans", "scopeSpans", "instrumentationLibrarySpans")
_LISTS_AS_IN_PROTO = ("resource_spans", "scope_spans")
_SIGNS = re.compile(r'"(?:resource_?(?:[Ss]pans|Logs|Metrics)|spans)"\s*:\s*\[')


def recognises(source: Source, reading: Reading) -> bool:
    if not jsonl.recognises(source, reading) or not _SIGNS.search(source.head):
        return False
    # Structured logs, too, can list the spans that they were written in.
    return bool(re.search(r'"(?:resource_?(?:[Ss]pans|Logs|Metrics)|span_?[Ii][Dd])"', source.head))


def read(source: Source, reading: Reading) -> Batches:
    layout = schema(
        ["trace", "event", "time", "span", "parent"], time=pa.int64(), span=pa.string(), parent=pa.string()
    )
    return batched(_rows(source), layout)


def _rows(source: Source) -> Iterator[tuple[Any, ...]]:
    for record in records(source, _LISTS + _LISTS_AS_IN_PROTO):
        span = record.get("spanId") or record.get("spanID") or record.get("span_id")
        if not span and "name" not in record and "operationName" not in record:
            continue  # Logs and metrics share a collector's file.
        trace = _id(record.get("traceId") or record.get("traceID") or record.get("trace_id"))
        try:
            name, start, parent = _jaeger(record) if "operationName" in record else _otlp(record)
            if not 0 <= start < 1 << 63:
                raise ValueError
        except (ValueError, TypeError, AttributeError, OverflowError):
            raise source.error(
                f"the span '{text(span)[:40]}' has no valid start time or references"
            ) from None
        yield (
            trace,
            text(name),
            start,
            f"{trace} {_id(span)}" if span else None,
            f"{trace} {_id(parent)}" if parent else None,
        )


def _id(value: object) -> str:
    """Hexadecimal ids have no case; those in base64 do."""
    written = text(value)
    return written if written.endswith("=") else written.lower()


def _otlp(span: Record) -> tuple[object, int, object]:
    start = int(span.get("startTimeUnixNano") or span.get("start_time_unix_nano") or 0)
    return span.get("name"), start, span.get("parentSpanId") or span.get("parent_span_id")


def _jaeger(span: Record) -> tuple[object, int, object]:
    references = sorted(span.get("references") or [], key=lambda link: link.get("refType") != "CHILD_OF")
    parent = references[0].get("spanID") if references else span.get("parentSpanID")
    return span["operationName"], int(span.get("startTime", "")) * 1000, parent


def nested(table: pa.Table, source: Source) -> pa.Table:
    """Each span once, with its depth. This waits for all files, since a parent can be in another."""
    import pyarrow.compute as pc

    def row_of(column: str) -> Any:
        return (
            pc.index_in(table[column], table["span"].combine_chunks(), skip_nulls=True)
            .fill_null(-1)
            .to_numpy()
        )

    own, above = row_of("span"), row_of("parent")
    # A client's and a server's span can share an id, but not their start too.
    time = table["time"].fill_null(0).to_numpy()
    fresh = (own < 0) | (own == np.arange(len(own))) | (time != time[own])
    depth = (above >= 0).astype(np.int64)
    # Each round doubles how far up a span looks.
    for _ in range(len(own).bit_length() + 1):
        if not len(rows := np.flatnonzero(above >= 0)):
            break
        above = above.copy()
        depth[rows] += depth[above[rows]]
        above[rows] = above[above[rows]]
    depth[above >= 0] = 0  # Spans that are their own ancestors.
    table = table.drop_columns(["span", "parent"]).append_column("rank", pa.array(depth))
    table = table.append_column("depth", pa.array(depth).cast(pa.string()).dictionary_encode())
    if fresh.all():
        return table
    source.note(f"left out {counted(int((~fresh).sum()), 'repeated span')}.")
    return table.filter(fresh)
