"""OpenTelemetry's OTLP and console JSON, and Jaeger's JSON: a span is an event, below its parent."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from triage.io.input_file import InputFile
from triage.io.json_stream import Record, records, text
from triage.traces.batches import Batches, batched, schema
from triage.traces.coding import Coded
from triage.traces.formats import jsonl
from triage.traces.reading import Reading

# The keys above a span, from the servers' answers down.
_LISTS = """data result trace batches resourceSpans resource_spans scopeSpans scope_spans
instrumentationLibrarySpans instrumentation_library_spans spans"""
_EXPORT = re.compile(r'"resource_?(?:spans|logs|metrics)"\s*:\s*\[', re.IGNORECASE)
_LIST = re.compile(r'"spans"\s*:\s*\[')
_SPAN = re.compile(r'"(?:operationName|startTimeUnixNano|start_time_unix_nano)"')
_CONSOLE = re.compile(r'\s*\{\s*"name":.*?"context":\s*\{\s*"trace_id":.*?"start_time"', re.DOTALL)


def recognises(source: InputFile, reading: Reading) -> bool:
    head = source.head
    # Structured logs, too, can list the spans that they were written in, but without their starts.
    return jsonl.recognises(source, reading) and bool(
        _EXPORT.search(head) or (_LIST.search(head) and _SPAN.search(head)) or _CONSOLE.match(head[:2000])
    )


def read(source: InputFile, reading: Reading) -> Batches:
    layout = schema(
        ["trace", "event", "time", "span", "parent"], time=pa.int64(), span=pa.string(), parent=pa.string()
    )
    return batched(_rows(source), layout)


def _rows(source: InputFile) -> Iterator[tuple[Any, ...]]:
    for record in records(source, _LISTS.split()):
        name = _first(record, "name", "operationName")
        ids = context if isinstance(context := record.get("context"), dict) else record
        span = _first(ids, "spanId", "spanID", "span_id")
        if not span and not name:
            continue  # Logs and metrics share a collector's file.
        trace = _id(_first(ids, "traceId", "traceID", "trace_id"))
        try:
            start, parent = _start(record), _parent(record, trace)
        except (ValueError, TypeError, AttributeError, OverflowError, OSError):
            raise source.error(
                f"the span '{text(span)[:40]}' has no valid start time or references"
            ) from None
        own = f"{trace} {_id(span)}" if span else None
        yield trace, text(name), start, own, f"{trace} {_id(parent)}" if parent else None


def _first(record: Record, *spellings: str) -> Any:
    for spelling in spellings:
        if value := record.get(spelling):
            return value
    return None


def _id(value: object) -> str:
    """Hexadecimal ids have no case; those in base64 do."""
    written = text(value)
    return written if written.endswith("=") else written.lower()


def _start(span: Record) -> int:
    """In nanoseconds. Jaeger counts microseconds, or writes a date as the console exporter does."""
    if not (written := _first(span, "startTime", "start_time")):
        start = int(_first(span, "startTimeUnixNano", "start_time_unix_nano") or 0)
    elif ":" in text(written):
        start = round(datetime.fromisoformat(written).timestamp() * 1e6) * 1000
    else:
        start = int(written) * 1000
    if not 0 <= start < 1 << 63:
        raise ValueError
    return start


def _parent(span: Record, trace: str) -> object:
    if not span.get("references"):
        return _first(span, "parentSpanId", "parentSpanID", "parent_span_id", "parent_id")
    links = [link for link in span["references"] if _id(_first(link, "traceID", "traceId")) in (trace, "")]
    link: Record = min(links, key=lambda link: link.get("refType") == "FOLLOWS_FROM", default={})
    return _first(link, "spanID", "spanId")


def nested(table: pa.Table, source: InputFile) -> pa.Table:
    """Each span once, with its depth. This waits for all files, since a parent can be in another."""
    import pyarrow.compute as pc

    def row_of(column: str) -> Any:
        return (
            pc.index_in(table[column], table["span"].combine_chunks(), skip_nulls=True)
            .fill_null(-1)
            .to_numpy()
        )

    own, above = row_of("span"), row_of("parent")
    # A client's and a server's span can share an id, but not their start and name too.
    time = table["time"].fill_null(0).to_numpy()
    name = Coded.of(table["event"]).codes
    fresh = (own < 0) | (own == np.arange(len(own))) | (time != time[own]) | (name != name[own])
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
    source.left_out(int((~fresh).sum()), "repeated span")
    return table if fresh.all() else table.filter(fresh)
