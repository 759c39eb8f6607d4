"""Chrome's trace events: each thread is a trace, and each slice (phase B or X) an event.

A thread's start is unseen if it has an E without a B, or if viztracer's buffer overflowed. Its end is unseen
if it has a B without an E, or an X without a duration. If Chrome's own buffer overflowed, both are.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from msgspec import Raw, Struct

from triage.arrays import Ints
from triage.io import json_values
from triage.io.input_file import InputFile
from triage.traces.batches import Batches, cut_rows
from triage.traces.coding import Coded
from triage.traces.reading import Reading

_BEGIN, _END, _WHOLE = range(3)
_PHASES = {"B": _BEGIN, "E": _END, "X": _WHOLE}
_NEVER = (1 << 63) - 1
_LATEST = 4e18


class _Record(Struct, gc=False):
    ph: str | None = None
    name: str | float | None = None
    ts: float | None = None
    dur: float | None = None
    tdur: float = -1
    """By the thread's own clock."""
    pid: int | str | float | None = 0
    tid: int | str | float | None = 0
    # The object around the records.
    traceEvents: list[Raw] | None = None
    viztracer_metadata: dict[str, object] | None = None


def recognises(source: InputFile, reading: Reading) -> bool:
    signs = r'"traceEvents"\s*:|"ph"\s*:\s*"[BEXMCIibe]"'
    return json_values.is_json(source.head) and bool(re.search(signs, source.head))


def read(source: InputFile, reading: Reading) -> Batches:
    threads: dict[tuple[object, object], int] = {}
    others: Counter[str] = Counter()
    tables, lost = [], set[str]()
    for records in _records(source):
        calls = [record for record in records if record.ph in _PHASES]
        rest = [record for record in records if record.ph not in _PHASES] if len(calls) < len(records) else []
        for record in rest:
            others.update((record.ph or "")[:1].strip("M"))
            if (record.viztracer_metadata or {}).get("overflow"):
                lost.add("trace-start")
            if record.name == "trace_buffer_overflowed":  # Chrome drops either end, by its settings.
                lost |= {"trace-start", "trace-end"}
        if calls:
            tables.append(_columns(calls, threads, source))
    phases = f"of the phases {', '.join(sorted(others))}"
    if others and not threads:
        raise source.error(f"holds no calls (phases B and X), only records {phases}")
    source.left_out(others.total(), "record", phases)
    names = [f"pid {pid} tid {tid}" for pid, tid in threads]
    if lost:
        source.note(
            "the tracer's buffer overflowed, so calls that are missing at that end are no violations."
        )
    if tables:
        yield from _slices(pa.concat_tables(tables), names)
        yield cut_rows((name, cut) for name in names for cut in sorted(lost))


def _records(source: InputFile) -> Iterator[list[_Record]]:
    for raws in json_values.values(source, unclosed=True):
        yield (records := json_values.decoded(raws, _Record, source))
        for inside in [record.traceEvents for record in records if record.traceEvents]:
            yield from (json_values.decoded(some, _Record, source) for some in json_values.batches(inside))


def _columns(calls: list[_Record], threads: dict[tuple[object, object], int], source: InputFile) -> pa.Table:
    """Return the calls as a table, in nanoseconds. A slice without a duration never ends."""
    start = np.array([call.ts for call in calls], float) * 1000
    duration = np.array([call.tdur if call.dur is None else call.dur for call in calls], float) * 1000
    if not (valid := (abs(start) < _LATEST) & (abs(duration) < _LATEST)).all():
        name = json_values.text(calls[int(valid.argmin())].name)
        raise source.error(f"the trace event {source.quoted(name)} has no valid ts or dur")
    phase = np.array([_PHASES[call.ph] for call in calls], np.int8)  # type: ignore[index]
    begins, lasts = start.round().astype(np.int64), duration.round().astype(np.int64)
    return pa.table(
        {
            "thread": np.array([threads.setdefault((c.pid, c.tid), len(threads)) for c in calls], np.int32),
            "phase": phase,
            "start": begins,
            "end": np.where((phase == _WHOLE) & (lasts >= 0), begins + lasts, _NEVER),
            "event": json_values.texts([call.name for call in calls]).dictionary_encode(),
        }
    )


def _slices(table: pa.Table, names: list[str]) -> Batches:
    rows = np.lexsort([table["start"].to_numpy(), table["thread"].to_numpy()])
    thread, phase, start, end = (table[name].to_numpy()[rows] for name in ("thread", "phase", "start", "end"))
    # Between equal times, a place among the B and E marks tells what came first.
    opening = np.where(phase == _WHOLE, _NEVER, np.arange(len(rows)))
    closing = np.full(len(rows), -1)
    begins, ends, unbegun = _pairs(thread, phase)
    end[begins], closing[begins] = start[ends], ends
    # Of slices that start together, the longest comes first, but B marks keep their order.
    reach, begun = end.copy(), np.flatnonzero(phase == _BEGIN)
    for tied in np.flatnonzero((np.diff(start[begun]) == 0) & (np.diff(thread[begun]) == 0))[::-1].tolist():
        reach[begun[tied]] = max(reach[begun[tied]], reach[begun[tied + 1]])
    order = np.lexsort([-phase, -reach, start, thread])
    order = order[phase[order] != _END]
    depth = np.fromiter(_depths(*(each[order] for each in (thread, start, opening, end, closing))), np.int32)
    columns = {
        "trace": Coded(thread[order], names),
        "event": Coded.of(table["event"]).take(rows[order]),
        "depth": Coded.of_numbers(depth),
    }
    yield pa.table({name: column.as_arrow() for name, column in columns.items()})
    yield cut_rows((names[each], "trace-start") for each in sorted(unbegun))
    yield cut_rows((names[each], "trace-end") for each in np.unique(thread[order][end[order] == _NEVER]))


def _pairs(thread: Ints, phase: Ints) -> tuple[list[int], list[int], set[int]]:
    """The places of the B marks that end, those of their E marks, and the threads with an E too many."""
    begins, ends, unbegun = [], [], set()
    running: dict[int, list[int]] = {each: [] for each in range(int(thread[-1]) + 1)}
    places = np.flatnonzero(phase != _WHOLE)
    for place, own, mark in zip(places.data, thread[places].data, phase[places].data, strict=True):
        if mark == _BEGIN:
            running[own].append(place)
        elif running[own]:
            begins.append(running[own].pop())
            ends.append(place)
        else:
            unbegun.add(own)
    return begins, ends, unbegun


def _depths(*columns: Ints) -> Iterator[int]:
    """For each slice in order, how many others are still running on its thread."""
    ends: list[tuple[int, int, int]] = []
    for thread, start, opening, end, closing in zip(*(column.data for column in columns), strict=True):
        while ends and ends[-1] <= (thread, start, opening):
            ends.pop()
        yield len(ends)
        ends.append(ends[-1] if end == _NEVER and ends else (thread, end, closing))
